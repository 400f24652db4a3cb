#include <ridge/peak.h>

#include <ridge/clock.h>

#include "kernels/core/common.h"
#include "roofline/contest.h"
#include "roofline/loops/loops.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The loops that compete for one kind of arithmetic. */
typedef struct {
    ridge_ctx *ctx;
    const ridge_peak_loop *loops[RIDGE_CONTEST_ENTRANTS];
    ridge_contest contest;
} field;

struct ridge_peak {
    field fields[RIDGE_ARITH_END];
};

typedef struct {
    const ridge_peak_loop *loop;
    double deadline;
    _Atomic uint64_t multiply_adds;
} peak_job;

/* All threads stop at the same time, not after the same work, so a slow core holds no other back. Nor
 * does a thread that the scheduler has set aside: another takes its task, which is over at once. */
static void compute(void *arg, size_t index, size_t thread)
{
    (void)index, (void)thread;
    const size_t turns = 8192; /* tens of microseconds, beside which a call and the clock cost nothing */
    peak_job *job = arg;
    uint64_t done = 0;
    do {
        job->loop->run(turns);
        done += turns * job->loop->multiply_adds;
    } while (ridge_now() < job->deadline);
    atomic_fetch_add(&job->multiply_adds, done);
}

static double take_turn(void *arg, size_t entrant, double deadline)
{
    const field *entrants = arg;
    peak_job job = {.loop = entrants->loops[entrant], .deadline = deadline};
    ridge_parallel_for(entrants->ctx, ridge_ctx_threads(entrants->ctx), compute, &job);
    return 2 * (double)atomic_load(&job.multiply_adds);
}

/* A sequence that is exact for any 8-bit operands is exact for narrow ones too, and one for f32 takes bf16
 * operands as they are. So every CPU has a peak for every arithmetic. */
static bool serves(const ridge_peak_loop *loop, ridge_arith arith)
{
    return loop->arith == arith || (loop->arith == RIDGE_ARITH_INT8 && arith == RIDGE_ARITH_INT8_NARROW) ||
           (loop->arith == RIDGE_ARITH_F32 && arith == RIDGE_ARITH_BF16);
}

static void qualify(field *entrants, ridge_ctx *ctx, ridge_arith arith)
{
    size_t count = 0;
    const ridge_loops *set;
    for (size_t index = 0; (set = ridge_loops_at(index)); index++) {
        for (size_t i = 0; i < set->n_peaks; i++) {
            if (ridge_cpu_has(ridge_ctx_cpu(ctx), set->needs) && serves(&set->peaks[i], arith)) {
                assert(count < RIDGE_CONTEST_ENTRANTS);
                entrants->loops[count++] = &set->peaks[i];
            }
        }
    }
    entrants->ctx = ctx;
    entrants->contest =
        (ridge_contest){.turn = take_turn, .arg = entrants, .now = ridge_now, .turn_seconds = 0.002};
    ridge_contest_qualify(&entrants->contest, count);
}

ridge_status ridge_peak_create(ridge_peak **out, ridge_ctx *ctx, ridge_error *err)
{
    ridge_peak *peak = calloc(1, sizeof *peak);
    if (!peak)
        return ridge_out_of_memory(err);
    for (ridge_arith arith = 0; arith < RIDGE_ARITH_END; arith++)
        qualify(&peak->fields[arith], ctx, arith);
    *out = peak;
    return RIDGE_OK;
}

void ridge_peak_free(ridge_peak *peak)
{
    free(peak);
}

double ridge_peak_sample(ridge_peak *peak, ridge_arith arith, double seconds)
{
    return ridge_contest_sample(&peak->fields[arith].contest, seconds) / 1e9;
}

const char *ridge_peak_sequence(const ridge_peak *peak, ridge_arith arith)
{
    const field *entrants = &peak->fields[arith];
    return entrants->loops[ridge_contest_leader(&entrants->contest)]->sequence;
}

bool ridge_peak_covers(ridge_isa isa)
{
    const ridge_loops *set;
    for (size_t index = 0; (set = ridge_loops_at(index)); index++)
        if (ridge_isa_of(set->needs) == isa)
            return true;
    return false;
}
