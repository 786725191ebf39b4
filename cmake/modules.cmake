# How a folder of src/ becomes a target.
add_library(tarn_options INTERFACE)
target_include_directories(tarn_options INTERFACE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_compile_options(tarn_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers -fpch-preprocess)
target_compile_definitions(tarn_options INTERFACE TARN_VERSION="${PROJECT_VERSION}")
target_link_libraries(tarn_options INTERFACE Arrow::arrow_shared ArrowCompute::arrow_compute_shared
                                             Parquet::parquet_shared fmt::fmt Threads::Threads)

# tarn_module(NAME LIBRARY...) builds the folder's sources as tarn_NAME, with base's precompiled header.
function(tarn_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tarn_${name} STATIC ${sources})
  set_property(GLOBAL APPEND PROPERTY TARN_MODULES tarn_${name})
  target_link_libraries(tarn_${name} PUBLIC tarn_options ${ARGN})
  if(NOT name MATCHES "^(base|sql)$")
    target_precompile_headers(tarn_${name} REUSE_FROM tarn_base)
  endif()
endfunction()
