add_library(ridge_test_gguf STATIC files.c)
target_link_libraries(ridge_test_gguf PUBLIC ridge_test_rig)

ridge_add_test(reading unit LIBRARIES ridge_test_gguf ridge_test_http)
ridge_add_test(writing unit LIBRARIES ridge_test_gguf ridge_test_program)
ridge_add_test(sample model LIBRARIES ridge_test_program)
