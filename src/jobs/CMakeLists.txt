tarn_module(jobs tarn_sql)
