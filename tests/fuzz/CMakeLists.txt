# tarn_replay runs stored inputs. fuzz.py builds the same targets for libFuzzer.
add_executable(tarn_replay replay.cpp files.cpp replication.cpp sessions.cpp targets.cpp)
target_link_libraries(tarn_replay PRIVATE tarn_server)
add_test(NAME fuzz_findings COMMAND tarn_replay "${CMAKE_CURRENT_SOURCE_DIR}/findings")
set_tests_properties(fuzz_findings PROPERTIES TIMEOUT 120)
