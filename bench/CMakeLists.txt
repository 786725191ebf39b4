add_executable(bench_driver driver.cpp)
target_link_libraries(bench_driver PRIVATE tarn_api nlohmann_json::nlohmann_json)

add_executable(bench_upkeep upkeep.cpp)
target_link_libraries(bench_upkeep PRIVATE tarn_services)
