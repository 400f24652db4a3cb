/* Counts how often `ridge kernels compare` errs on this machine: 100 short comparisons of a GEMM variant with
 * itself, and 100 with a wrapper that does 10% more work.
 *
 *     lab_alarms [TOKENS [hot|cold [THREADS]]]
 *
 * Exits with 1 if there are over 10 false alarms, or under 90 catches. */
#include "harness/lab/duel.h"
#include "kernels/core/common.h"
#include "kernels/gemm/kernel.h"

#include <stdlib.h>

enum {
    COMPARISONS = 100,
    ROUNDS = 50,
    WIDTH = 1024
};

static const ridge_gemm_kernel *wrapped;

/* Every tenth tile of a thread is computed twice. */
static void compute(void (*path)(const ridge_gemm_tile *tile), const ridge_gemm_tile *tile)
{
    static _Thread_local unsigned tiles;
    path(tile);
    if (++tiles % 10 == 0)
        path(tile);
}

static void slowed_few(const ridge_gemm_tile *tile)
{
    compute(wrapped->few, tile);
}

static void slowed_many(const ridge_gemm_tile *tile)
{
    compute(wrapped->many, tile);
}

typedef struct {
    size_t verdicts[3];
    double speedups[COMPARISONS];
} tally;

static ridge_status compare_all(tally tallies[2], run_engine *engine, size_t tokens, bool cold,
                                ridge_error *err)
{
    const ridge_format *format = ridge_format_find("q4_0");
    wrapped = (const ridge_gemm_kernel *)ridge_ctx_select(engine->ctx, RIDGE_KERNEL_GEMM, format);
    ridge_gemm_kernel slowed = *wrapped;
    slowed.few = wrapped->few ? slowed_few : NULL;
    slowed.many = slowed_many;
    const ridge_variant *rivals[] = {&wrapped->variant, &slowed.variant};
    kernel_shape shape = shape_of_gemm(tokens, WIDTH, WIDTH);
    printf("%s at %s, weights %s, %zu threads, %d rounds\n", wrapped->variant.name, shape.name,
           cold ? "cold" : "hot", engine->config.threads, ROUNDS);
    for (size_t i = 0; i < (size_t)2 * COMPARISONS; i++) {
        kernel_workload works[SIDE_END] = {{.variant = &wrapped->variant, .format = format, .shape = shape},
                                           {.variant = rivals[i % 2], .format = format, .shape = shape}};
        duel_outcome duel;
        RIDGE_TRY(duel_kernels(&duel, works, engine, cold, (duel_budget){.rounds = ROUNDS, .seed = i}, err));
        tallies[i % 2].verdicts[duel.verdict]++;
        tallies[i % 2].speedups[i / 2] = duel.speedup.value;
    }
    return RIDGE_OK;
}

int main(int argc, char **argv)
{
    size_t tokens = argc > 1 ? strtoul(argv[1], NULL, 10) : 32;
    bool cold = argc > 2 && strcmp(argv[2], "cold") == 0;
    if (argc > 4 || tokens == 0 || tokens > WIDTH || (argc > 2 && !cold && strcmp(argv[2], "hot") != 0)) {
        fprintf(stderr, "usage: lab_alarms [TOKENS [hot|cold [THREADS]]]\n");
        return 2;
    }
    run_engine engine;
    tally tallies[2] = {0};
    ridge_error err;
    ridge_status status =
        engine_open(&engine, &(engine_config){.threads = argc > 3 ? strtoul(argv[3], NULL, 10) : 0}, &err);
    if (status == RIDGE_OK)
        status = compare_all(tallies, &engine, tokens, cold, &err);
    engine_close(&engine);
    if (status != RIDGE_OK) {
        fprintf(stderr, "lab_alarms: %s\n", err.message);
        return 2;
    }
    size_t alarms = COMPARISONS - tallies[0].verdicts[DUEL_SAME], caught = tallies[1].verdicts[DUEL_SLOWER];
    printf("against itself:     %3zu alarms in %d, median time ratio %.3f\n", alarms, COMPARISONS,
           1 / duel_median(tallies[0].speedups, COMPARISONS).value);
    printf("with 10%% more work: %3zu caught in %d, median time ratio %.3f\n", caught, COMPARISONS,
           1 / duel_median(tallies[1].speedups, COMPARISONS).value);
    return alarms > 10 || caught < 90;
}
