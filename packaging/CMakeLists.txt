# What `cmake --install` puts into the archive. tools/package.sh adds the libraries that these load.
get_property(modules GLOBAL PROPERTY TARN_MODULES)
list(REMOVE_ITEM modules tarn_server)
list(TRANSFORM modules REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(tarn_shared SHARED EXCLUDE_FROM_ALL ${objects})
target_link_libraries(tarn_shared PRIVATE tarn_api)
target_link_options(tarn_shared PRIVATE ${TARN_LINK_OPTIONS} -Wl,--no-undefined
                    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(tarn_shared PROPERTIES OUTPUT_NAME tarn)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tarnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS tarn tarn-server RUNTIME DESTINATION bin)
install(TARGETS tarn_shared LIBRARY DESTINATION lib)
install(DIRECTORY ../include/tarn DESTINATION include)
install(FILES tarnConfig.cmake "${CMAKE_CURRENT_BINARY_DIR}/tarnConfigVersion.cmake" DESTINATION lib/cmake/tarn)
install(FILES tarn.service DESTINATION lib/systemd/system)
install(FILES ../LICENSE ../README.md ../README.zh-CN.md ../CONTRIBUTING.md DESTINATION share/doc/tarn)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/tarn)
install(FILES Dockerfile DESTINATION share/doc/tarn/packaging)
