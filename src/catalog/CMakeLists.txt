# Arrow loads OpenSSL and ICU anyway.
foreach(library sqlite3 pq crypto icuuc)
  find_library(TARN_${library}_LIBRARY ${library} REQUIRED)
  list(APPEND libraries "${TARN_${library}_LIBRARY}")
endforeach()
tarn_module(catalog tarn_table ${libraries})
