# The native module. With links to the Python sources it makes build/release/python/tarn, which can be imported as it is.
if(NOT TARN_PYTHON)
  return()
endif()
if(SKBUILD)
  # The toolchain file replaces the search path on which pip's copy lies.
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
else()
  # `make demo` installs no Python tools, and does without the module.
  file(GLOB nanobind "${PROJECT_SOURCE_DIR}/build/venv/lib/python*/site-packages/nanobind/cmake")
  if(NOT nanobind)
    return()
  endif()
  file(REAL_PATH "${nanobind}" nanobind)
  set(nanobind_DIR "${nanobind}")
  set(Python_EXECUTABLE "${TARN_ENV}/bin/python")
endif()
find_package(Python 3.13 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(tarn_python NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(tarn_python PRIVATE tarn_api)
# The engine's symbols stay private, so that they cannot meet those of another module.
target_link_options(tarn_python PRIVATE "-B${TARN_ENV}/bin" -fuse-ld=mold "-L${TARN_ENV}/lib" -Wl,--as-needed
                    -Wl,--exclude-libs,ALL)
set(package "${CMAKE_CURRENT_BINARY_DIR}/tarn")
set_target_properties(tarn_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}"
                                             INSTALL_RPATH "${TARN_ENV}/lib;${TARN_ENV}/lib/mariadb;${TARN_DUCKDB}/lib")

if(SKBUILD)
  install(TARGETS tarn_python LIBRARY DESTINATION tarn)
else()
  file(MAKE_DIRECTORY "${package}/spark")
  file(GLOB old_links "${package}/*.py*" "${package}/spark/*.py")
  file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/tarn" tarn/*.py tarn/*.pyi tarn/py.typed
       tarn/spark/*.py)
  foreach(link IN LISTS old_links)
    if(NOT EXISTS "${link}")
      file(REMOVE "${link}")
    endif()
  endforeach()
  foreach(name IN LISTS files)
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/tarn/${name}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
