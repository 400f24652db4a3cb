# From a checkpoint to outputs.
add_library(ridge_models STATIC recipe.c)
target_include_directories(ridge_models PUBLIC include)
target_link_libraries(ridge_models PUBLIC ridge_kernels)

add_subdirectory(io)
add_subdirectory(tokenizer)
add_subdirectory(encode)
