tarn_module(sql tarn_changes tarn_services tarn_catalog tarn_connectors)
target_link_libraries(tarn_sql PRIVATE duckdb)
target_precompile_headers(tarn_sql PRIVATE <arrow/api.h> <fmt/format.h> <duckdb.hpp>)
# DuckDB's copy of Thrift must be found before the environment's.
target_include_directories(tarn_sql SYSTEM BEFORE PRIVATE "${TARN_DUCKDB}/source/third_party/thrift")
set_property(SOURCE direct_parquet.cpp PROPERTY COMPILE_OPTIONS -isystem "${TARN_DUCKDB}/source/third_party/fastpforlib")
