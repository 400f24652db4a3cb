find_package(benchmark REQUIRED)

target_sources(ridge_harness PRIVATE
    check.c
    check_attention.c
    check_definition.c
    check_dequant.c
    check_gemm.c
    check_rowwise.c
    plugins.c
    timings.c
    trial.c
    trial_memory.c
    variants.c
    verdicts.c
    workloads.c
    ../measure/gbench.cc)
target_link_libraries(ridge_harness PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})
