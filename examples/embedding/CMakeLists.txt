# A project of its own: cmake -S examples/embedding -B out -DCMAKE_PREFIX_PATH=/opt/tarn
cmake_minimum_required(VERSION 3.20)
project(embedding CXX)

find_package(tarn 0.1 REQUIRED)
add_executable(embedding main.cpp)
target_link_libraries(embedding PRIVATE tarn::tarn)
