target_sources(ridge_models PRIVATE answers.c)
