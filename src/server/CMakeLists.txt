find_package(ArrowFlightSql REQUIRED)
find_package(OpenSSL REQUIRED)
tarn_module(server tarn_api ArrowFlightSql::arrow_flight_sql_shared OpenSSL::SSL)

# The document is served as it is written.
file(READ http/openapi.json document)
file(CONFIGURE OUTPUT openapi.inc CONTENT "R\"json(@document@)json\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/openapi.json)
target_include_directories(tarn_server PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB_RECURSE console CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/console/src/*")
add_custom_command(
  OUTPUT console_files.cpp
  COMMAND "${PROJECT_SOURCE_DIR}/tools/setup.sh" console
  COMMAND "${TARN_ENV}/bin/node" "${PROJECT_SOURCE_DIR}/console/build.mjs" console_files.cpp
  DEPENDS ${console} "${PROJECT_SOURCE_DIR}/console/build.mjs" "${PROJECT_SOURCE_DIR}/console/package-lock.json"
  COMMENT "Bundling the console"
  VERBATIM)
target_sources(tarn_server PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/console_files.cpp")
