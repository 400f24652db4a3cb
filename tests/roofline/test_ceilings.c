/* The probes do the work that they count. Nothing here depends on how fast they do it. */
#include "roofline/bandwidth.h"
#include "roofline/contest.h"
#include "tests/roofline/machines.h"

#include <ridge/peak.h>

#include <math.h>
#include <string.h>

static _Alignas(RIDGE_LINE_BYTES) uint8_t memory[300000];

static int fill_memory(void **state)
{
    (void)state;
    uint64_t word = 1;
    for (size_t i = 0; i < sizeof memory; i++) {
        word = word * 6364136223846793005U + 1;
        memory[i] = (uint8_t)(word >> 56 | 1);
    }
    return 0;
}

static uint64_t checksum(size_t begin, size_t bytes)
{
    uint64_t sum = 0;
    for (size_t i = begin; i < begin + bytes; i++)
        sum += (uint64_t)memory[i] << i % 8 * 8;
    return sum;
}

static ridge_ctx *context(size_t threads, ridge_isa isa)
{
    ridge_ctx *ctx;
    ridge_ctx_options options = {.version = RIDGE_API_VERSION, .threads = threads, .isa = isa};
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    return ctx;
}

static void peak_loops_do_the_multiply_adds_that_they_claim(void **state)
{
    (void)state;
    ridge_cpu cpu;
    assert_ok(ridge_cpu_obtain(&cpu, NULL, RIDGE_ISA_BEST, &err));
    const ridge_loops *set;
    for (size_t index = 0; (set = ridge_loops_at(index)); index++) {
        for (size_t i = 0; i < set->n_peaks && ridge_cpu_has(cpu, set->needs); i++) {
            const ridge_peak_loop *loop = &set->peaks[i];
            assert_near(loop->run(102) - loop->run(2), 100.0 * (double)loop->multiply_adds, 0);
        }
    }
}

static void read_loops_load_every_word_once_a_pass(void **state)
{
    (void)state;
    const ridge_loops *set;
    const ridge_read_pattern *pattern;
    for (size_t index = 0; (set = ridge_loops_at(index)); index++) {
        if (!set->read || !ridge_cpu_has(ridge_cpu_detect(), set->needs))
            continue;
        for (size_t i = 0; (pattern = ridge_read_pattern_at(i)); i++)
            for (size_t lines = 0; lines < 70; lines++)
                assert_int_equal(set->read((const char *)memory, lines, 3, pattern),
                                 3 * checksum(0, lines * RIDGE_LINE_BYTES));
    }
}

static void a_reader_covers_its_spans_exactly(void **state)
{
    (void)state;
    const size_t parts[][2] = {{3, 5}, {60, 9}, {100, 0}, {128, 64}, {1001, 200003}, {250000, 50000}};
    ridge_span spans[RIDGE_COUNT(parts)];
    uint64_t expected = 0;
    for (size_t i = 0; i < RIDGE_COUNT(parts); i++) {
        spans[i] = (ridge_span){memory + parts[i][0], parts[i][1]};
        expected += checksum(parts[i][0], parts[i][1]);
    }
    ridge_ctx *ctx = context(3, RIDGE_ISA_BEST);
    ridge_reader *reader;
    assert_ok(ridge_reader_create(&reader, ctx, spans, RIDGE_COUNT(spans), &err));
    assert_int_equal(ridge_reader_bytes(reader), 250081);
    assert_int_equal(ridge_reader_checksum(reader, ridge_read_pattern_at(0)), expected);
    double gb_s = ridge_reader_sample(reader, 0);
    assert_true(isfinite(gb_s) && gb_s > 0);
    ridge_reader_free(reader);

    assert_fails(ridge_reader_create(&reader, ctx, &spans[2], 1, &err), RIDGE_INVALID, "no memory");
    ridge_ctx_free(ctx);
}

static size_t working_set(const ridge_placement *placement, ridge_level level, double available)
{
    size_t bytes;
    assert_ok(ridge_working_set(&bytes, placement, level, available, &err));
    return bytes;
}

static void working_sets_fit_their_level_and_not_the_one_before(void **state)
{
    (void)state;
    ridge_placement placement = {.threads = 4, .cache_bytes = {4 << 15, 4 << 20, 64 << 20}};
    assert_int_equal(working_set(&placement, RIDGE_LEVEL_L1, NAN), 64 << 10);
    assert_int_equal(working_set(&placement, RIDGE_LEVEL_L2, NAN), 1 << 20);
    assert_int_equal(working_set(&placement, RIDGE_LEVEL_L3, NAN), 33 << 20);
    assert_int_equal(working_set(&placement, RIDGE_LEVEL_DRAM, NAN), 1090 << 20);
    assert_int_equal(working_set(&placement, RIDGE_LEVEL_DRAM, 600 << 20), 300 << 20);

    size_t bytes;
    assert_fails(ridge_working_set(&bytes, &placement, RIDGE_LEVEL_DRAM, 400e6, &err), RIDGE_NO_MEMORY,
                 "0.40 GB");
    placement.cache_bytes[RIDGE_LEVEL_L3] = 0;
    assert_fails(ridge_working_set(&bytes, &placement, RIDGE_LEVEL_L3, NAN, &err), RIDGE_NOT_FOUND, "no L3");
}

static void a_peak_keeps_to_the_allowed_features(void **state)
{
    (void)state;
    ridge_ctx *ctx = context(2, RIDGE_ISA_SCALAR);
    ridge_peak *peak;
    assert_ok(ridge_peak_create(&peak, ctx, &err));
    for (ridge_arith arith = 0; arith < RIDGE_ARITH_END; arith++) {
        double gops = ridge_peak_sample(peak, arith, 0);
        assert_true(isfinite(gops) && gops > 0);
        bool is_scalar = false;
        for (size_t i = 0; i < ridge_loops_scalar.n_peaks; i++)
            is_scalar |= strcmp(ridge_loops_scalar.peaks[i].sequence, ridge_peak_sequence(peak, arith)) == 0;
        assert_true(is_scalar);
    }
    ridge_peak_free(peak);
    ridge_ctx_free(ctx);
}

/* Otherwise a kernel would be judged against the peak of a narrower instruction set. */
static void every_kernel_has_a_peak(void **state)
{
    (void)state;
    assert_true(ridge_peak_covers(RIDGE_ISA_SCALAR));
    for (size_t i = 0; i < ridge_variant_count(); i++)
        if (!ridge_peak_covers(ridge_isa_of(ridge_variant_at(i)->needs)))
            test_fail("roofline/loops has no file for the instruction set of %s", ridge_variant_at(i)->name);
}

static double fake_time;

static double fake_now(void)
{
    return fake_time;
}

/* Each entrant works at its own rate, but the fastest has its very first turn interrupted. */
static double fake_turn(void *arg, size_t entrant, double deadline)
{
    const double *rates = arg;
    double work = rates[entrant] * (deadline - fake_time);
    fake_time = deadline + (entrant == 3 && fake_time < 5 ? 1000 : 0);
    return work;
}

static void a_contest_reports_the_best_finalist(void **state)
{
    (void)state;
    double rates[] = {10, 40, 20, 50, 30};
    ridge_contest contest = {.turn = fake_turn, .arg = rates, .now = fake_now, .turn_seconds = 1};
    ridge_contest_qualify(&contest, RIDGE_COUNT(rates));
    assert_int_equal(ridge_contest_leader(&contest), 3);

    double start = fake_time;
    assert_near(ridge_contest_sample(&contest, 600), 50, 0);
    assert_near(fake_time - start, 601, 0); /* with the untimed turn */

    rates[4] = 90; /* the last of the finalists */
    assert_near(ridge_contest_sample(&contest, 0), 90, 0);
    assert_int_equal(ridge_contest_leader(&contest), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(peak_loops_do_the_multiply_adds_that_they_claim),
        cmocka_unit_test(read_loops_load_every_word_once_a_pass),
        cmocka_unit_test(a_reader_covers_its_spans_exactly),
        cmocka_unit_test(working_sets_fit_their_level_and_not_the_one_before),
        cmocka_unit_test(a_peak_keeps_to_the_allowed_features),
        cmocka_unit_test(every_kernel_has_a_peak),
        cmocka_unit_test(a_contest_reports_the_best_finalist),
    };
    return cmocka_run_group_tests(tests, fill_memory, NULL);
}
