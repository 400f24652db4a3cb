/* The metrics that follow from given times and roofs, worked by hand. */
#include "harness/measure/speed.h"
#include "kernels/core/memory.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <sys/mman.h>
#include <unistd.h>

static void metrics_are_taken_pair_by_pair(void **state)
{
    (void)state;
    ridge_cost cost[PHASE_END] = {
        [PHASE_PREFILL] = {.flops = {[RIDGE_ARITH_F32] = 10000000000, [RIDGE_ARITH_INT8] = 80000000000},
                           .bytes = 2000000000},
        [PHASE_DECODE] = {.flops = {[RIDGE_ARITH_INT8] = 8000000000}, .bytes = 40000000000},
    };
    speed_sample samples[] = {{{0.5, 2}, {100, 400}, 25}, {{1, 4}, {50, 200}, 8}};
    speed_trial trial = {
        .cost = cost, .work.shape = {.tokens = {100, 10}, .batch = 2}, .samples = samples, .n_samples = 2};
    run_result result;
    result_init(&result, 0, NULL);
    assert_ok(speed_add_rows(&result, NULL, &trial, &err));

    static const struct {
        const char *metric;
        double first, second;
    } expected[] = {
        {"prefill_tok_s", 400, 200},
        {"prefill_gflops", 180, 90},
        {"prefill_of_peak", (0.1 + 0.2) / 0.5, (0.2 + 0.4) / 1},
        {"prefill_of_ceiling", 4.0 / 25, 2.0 / 8},
        {"ttft_ms", 500, 1000},
        {"items_s", 4, 2},
        {"decode_tok_s", 10, 5},
        {"decode_gb_s", 20, 10},
        {"decode_ceiling_tok_s", 12.5, 4},
        {"decode_of_ceiling", 0.8, 1.25},
        {"decode_of_peak", 0.01, 0.01},
        {"read_gb_s", 25, 8},
        {"peak_gops", 100, 50},
    };
    for (size_t i = 0; i < RIDGE_COUNT(expected); i++) {
        const json_t *row = find_row(result.root, -1, expected[i].metric);
        assert_near(result_get_number(row, "value"), (expected[i].first + expected[i].second) / 2, 1e-9);
        assert_near(json_real_value(json_array_get(json_object_get(row, "samples"), 1)), expected[i].second,
                    1e-9);
    }
    assert_near(row_value(result.root, -1, "decode_bytes_per_token"), 2e9, 0);

    /* The share of 1.025 stands, and is flagged. */
    assert_true(json_is_true(json_object_get(find_row(result.root, -1, "decode_of_ceiling"), "above_roof")));
    assert_int_equal(json_array_size(result.warnings), 2); /* the first is of so few samples */
    expect_contains(json_string_value(json_array_get(result.warnings, 1)), "decode_of_ceiling is 1.025");
    result_release(&result);
}

static void ratios_cancel_what_slows_both(void **state)
{
    (void)state;
    run_result result;
    result_init(&result, 0, NULL);
    result_set_count(result_add_samples(&result, NULL, "decode_tok_s", "", (double[]){10, 40, 20}, 3), "case",
                     3);
    json_t *row = result_add_samples(&result, NULL, "decode_tok_s", "", (double[]){15, 60, 30}, 3);
    result_set_count(row, "case", 4);
    speed_add_ratios(&result, 4, 3);
    assert_near(result_get_number(row, "ratio_low"), 1.5, 1e-9);
    assert_near(result_get_number(row, "ratio_high"), 1.5, 1e-9);
    assert_near(result_get_number(row, "ratio_case"), 3, 0);
    result_release(&result);
}

/* Small pages, so that writing one byte does not bring in its neighbours. */
static void *map_small_pages(void *user, size_t bytes)
{
    void *memory = ridge_default_allocator.alloc(user, bytes);
    if (memory)
        madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

static void the_ceiling_reads_each_layers_cache_in_written_pages(void **state)
{
    (void)state;
    ridge_ctx_options options = {
        .version = RIDGE_API_VERSION,
        .allocator = {.alloc = map_small_pages, .release = ridge_default_allocator.release}};
    ridge_ctx *ctx;
    ridge_source *source;
    ridge_recipe recipe;
    ridge_model *model;
    workload work;
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    assert_ok(ridge_source_open(&source, tiny_write(NULL),
                                &(ridge_source_options){.version = RIDGE_API_VERSION}, &err));
    assert_ok(ridge_recipe_parse(&recipe, "f32", &err));
    assert_ok(ridge_model_load(&model, ctx, source, &recipe, NULL, &err));
    assert_ok(workload_open(&work, ctx, model, &(work_shape){.tokens = {0, 8}, .batch = 16}, 0, &err));
    assert_ok(workload_run(&work, PHASE_DECODE, 8, &err));

    ridge_span pool = ridge_session_cache(work.session);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t layer = 0; layer < 2; layer++) {
        ridge_span used = workload_cache(&work, model, layer);
        assert_ptr_equal(used.data, (const char *)pool.data + layer * pool.bytes / 2);
        assert_int_equal(used.bytes, sizeof(float) * 16 * 4 * 2 * 32);
        for (size_t at = 0; at < used.bytes; at += page) {
            char *byte = (char *)used.data + at;
            unsigned char resident = 0;
            assert_int_equal(mincore(byte - (uintptr_t)byte % page, page, &resident), 0);
            assert_true(resident & 1);
        }
    }
    workload_close(&work);
    ridge_model_free(model);
    ridge_source_free(source);
    ridge_ctx_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_are_taken_pair_by_pair),
        cmocka_unit_test(ratios_cancel_what_slows_both),
        cmocka_unit_test(the_ceiling_reads_each_layers_cache_in_written_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
