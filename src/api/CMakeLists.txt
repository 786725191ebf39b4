tarn_module(api tarn_jobs)
add_library(tarn::tarn ALIAS tarn_api)
