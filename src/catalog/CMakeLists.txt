find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
tarn_module(catalog tarn_table ${SQLITE_LIBRARY})
