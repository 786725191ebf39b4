# find_package(tarn) gives the target tarn::tarn.
if(TARGET tarn::tarn)
  return()
endif()
get_filename_component(_tarn_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(tarn::tarn SHARED IMPORTED)
# Strings and exceptions cross the API, so the program must use tarn's libstdc++, which may be newer than the system's.
set_target_properties(tarn::tarn PROPERTIES
  IMPORTED_LOCATION "${_tarn_root}/lib/libtarn.so"
  INTERFACE_INCLUDE_DIRECTORIES "${_tarn_root}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_LINK_LIBRARIES "${_tarn_root}/lib/libstdc++.so.6")
unset(_tarn_root)
