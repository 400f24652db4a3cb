ridge_add_test(metrics unit LIBRARIES ridge_harness)
ridge_add_test(readers unit LIBRARIES ridge_harness)
ridge_add_test(datasets unit LIBRARIES ridge_harness ridge_test_http)
