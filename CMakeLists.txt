cmake_minimum_required(VERSION 3.29)
if(SKBUILD)
  # pip may have cloned this, so nothing is set up yet.
  execute_process(COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/tools/setup.sh" duckdb package COMMAND_ERROR_IS_FATAL ANY)
endif()
project(tarn VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_CXX_COMPILER_LAUNCHER "${TARN_ENV}/bin/ccache" "base_dir=${PROJECT_SOURCE_DIR}" "hash_dir=false"
                                "sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime")

enable_testing()
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# Each folder includes only those before it.
foreach(folder src/base src/storage src/format src/timeline src/slice src/index src/table src/changes src/metastore
               src/services src/spread src/catalog src/sources src/lookup src/connectors src/sql src/jobs src/api
               src/server src/cli python tests/unit tests/sim tests/fuzz bench examples)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
if(NOT SKBUILD)
  add_subdirectory(packaging)
endif()
