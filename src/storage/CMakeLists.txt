# Arrow loads these anyway.
foreach(library aws-cpp-sdk-s3 aws-cpp-sdk-core aws-crt-cpp curl)
  find_library(TARN_${library}_LIBRARY ${library} REQUIRED)
  list(APPEND libraries "${TARN_${library}_LIBRARY}")
endforeach()
tarn_module(storage tarn_base nlohmann_json::nlohmann_json ${libraries})
