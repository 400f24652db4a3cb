ridge_add_test(file unit LIBRARIES ridge_models)
ridge_add_test(checkpoint unit LIBRARIES ridge_models)
ridge_add_test(download unit SOURCES listener.c LIBRARIES ridge_models ridge_test_http)
ridge_add_test(hub unit SOURCES listener.c LIBRARIES ridge_models ridge_test_http)
