tarn_module(api tarn_jobs tarn_lookup)
add_library(tarn::tarn ALIAS tarn_api)
