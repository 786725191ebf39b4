tarn_module(metastore tarn_table)
