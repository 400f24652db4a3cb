target_sources(ridge_models PRIVATE answer_cache.c answers.c cache_store.c cascade.c chunks.c embedding.c encoder.c fitted.c fitted_write.c pooling.c worker.c)
