find_library(AWS_CHECKSUMS aws-checksums REQUIRED)
find_library(UTF8PROC utf8proc REQUIRED)
find_library(ZSTD zstd REQUIRED)
tarn_module(format tarn_storage nlohmann_json::nlohmann_json ${AWS_CHECKSUMS} ${UTF8PROC} ${ZSTD})
