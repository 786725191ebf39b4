find_library(EDIT_LIBRARY edit REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tarn_cli OBJECT ${sources})
target_link_libraries(tarn_cli PUBLIC tarn_api CLI11::CLI11 ${EDIT_LIBRARY} ${UTF8PROC_LIBRARY})

# Loading gRPC would slow the start of every command, so `tarn serve` hands over to a twin that links it.
add_executable(tarn serving/hand_over.cpp)
target_link_libraries(tarn PRIVATE tarn_cli)
add_executable(tarn-server serving/serve.cpp)
target_link_libraries(tarn-server PRIVATE tarn_cli tarn_server)
