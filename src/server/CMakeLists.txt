find_package(ArrowFlightSql REQUIRED)
find_package(OpenSSL REQUIRED)
tarn_module(server tarn_api ArrowFlightSql::arrow_flight_sql_shared OpenSSL::SSL)

# The document is served as it is written.
file(READ http/openapi.json document)
file(CONFIGURE OUTPUT openapi.inc CONTENT "R\"json(@document@)json\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/openapi.json)
target_include_directories(tarn_server PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
