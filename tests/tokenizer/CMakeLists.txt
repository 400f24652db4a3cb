ridge_add_test(pipelines unit SOURCES check.c LIBRARIES ridge_models)
ridge_add_test(files unit SOURCES check.c LIBRARIES ridge_models)
ridge_add_test(text unit SOURCES check.c LIBRARIES ridge_models)
ridge_add_test(real model SOURCES check.c LIBRARIES ridge_models)
