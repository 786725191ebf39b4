# Arrow already loads iconv and ICU, so only the other three add to start-up time.
foreach(library iconv icuuc minizip uchardet)
  find_library(TARN_${library}_LIBRARY ${library} REQUIRED)
  list(APPEND libraries "${TARN_${library}_LIBRARY}")
endforeach()
tarn_module(sources tarn_storage simdjson::simdjson ${libraries})
