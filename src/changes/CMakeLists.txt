tarn_module(changes tarn_table)
