target_sources(ridge_models PRIVATE family.c read.c read_config.c write.c write_keys.c)
