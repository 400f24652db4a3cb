target_sources(ridge_models PRIVATE cached.c entry.c folder.c key.c)
