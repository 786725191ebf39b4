tarn_module(api tarn_jobs tarn_lookup tarn_spread)
add_library(tarn::tarn ALIAS tarn_api)
