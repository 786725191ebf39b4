# The pinned environment, reached through the links that `make setup` leaves in build/.
# Real paths keep compiler command lines equal between checkouts, so they share one compiler cache.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}/../build/env" TARN_ENV)
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}/../build/duckdb" TARN_DUCKDB)
if(NOT EXISTS "${TARN_ENV}/bin/ninja")
  message(FATAL_ERROR "The build environment is missing. Run `make setup` first.")
endif()

file(GLOB TARN_CXX "${TARN_ENV}/bin/*-conda-linux-gnu-g++")
string(REGEX REPLACE "g\\+\\+$" "gcc" TARN_CC "${TARN_CXX}")
set(CMAKE_CXX_COMPILER "${TARN_CXX}")
set(CMAKE_C_COMPILER "${TARN_CC}")
set(CMAKE_PREFIX_PATH "${TARN_ENV}")
set(TARN_LINK_OPTIONS "-B${TARN_ENV}/bin" -fuse-ld=mold "-L${TARN_ENV}/lib" -Wl,--as-needed)
list(JOIN TARN_LINK_OPTIONS " " CMAKE_EXE_LINKER_FLAGS_INIT)
set(CMAKE_BUILD_RPATH "${TARN_ENV}/lib")
