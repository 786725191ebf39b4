add_executable(upsert_and_scan upsert_and_scan.cpp)
target_link_libraries(upsert_and_scan PRIVATE tarn_api)

add_test(NAME example.upsert_and_scan
         COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:upsert_and_scan>"
                 "-DLAKE=${CMAKE_CURRENT_BINARY_DIR}/lake" -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")

# Compiled here too, so that the linter sees it. tests/package builds it as a project of its own.
add_library(embedding OBJECT embedding/main.cpp)
target_link_libraries(embedding PRIVATE tarn_options)
