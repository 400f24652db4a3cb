target_sources(ridge_models PRIVATE answers.c chunks.c embedding.c encoder.c pooling.c worker.c)
