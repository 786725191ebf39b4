tarn_module(lookup tarn_changes tarn_sources)
