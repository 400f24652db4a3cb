target_sources(ridge_models PRIVATE answer_cache.c answers.c cache_store.c chunks.c embedding.c encoder.c pooling.c worker.c)
