tarn_module(services tarn_table)
