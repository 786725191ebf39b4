tarn_module(spread tarn_services)
