# Arrow loads these anyway.
foreach(library aws-cpp-sdk-s3 aws-cpp-sdk-core aws-crt-cpp)
  find_library(TARN_${library}_LIBRARY ${library} REQUIRED)
  list(APPEND libraries "${TARN_${library}_LIBRARY}")
endforeach()
tarn_module(storage tarn_base ${libraries})
