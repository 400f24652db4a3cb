pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Tiny checkpoints, for any test that needs a model.
add_library(ridge_test_tiny STATIC tiny.c tiny_tokenizer.c)
target_link_libraries(ridge_test_tiny PUBLIC ridge_test_support PkgConfig::JANSSON)
