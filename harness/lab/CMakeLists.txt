find_package(benchmark REQUIRED)

target_sources(ridge_harness PRIVATE
    accuracy.c
    check.c
    check_attention.c
    check_definition.c
    check_dequant.c
    check_gemm.c
    check_rowwise.c
    plugins.c
    comparison.c
    comparison_model.c
    counters.c
    duel.c
    roofs.c
    shapes.c
    timings.c
    timings_report.c
    trial.c
    trial_memory.c
    tune.c
    tune_search.c
    variants.c
    verdicts.c
    workloads.c
    ../measure/gbench.cc)
target_link_libraries(ridge_harness PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})
