tarn_module(services tarn_metastore)
