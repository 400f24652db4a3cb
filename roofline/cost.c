#include <ridge/cost.h>

#include <ridge/clock.h>

#include <stdlib.h>
#include <string.h>

ridge_cost ridge_op_cost(const ridge_op *op)
{
    ridge_cost cost = {0};
    uint64_t m = op->m, n = op->n, k = op->k;
    switch (op->kind) {
    case RIDGE_OP_GEMM:
        cost.flops[op->arith] = 2 * m * n * k;
        cost.bytes = n * op->format->row_bytes(k) + (op->bias ? n * sizeof(float) : 0);
        break;
    case RIDGE_OP_ATTENTION: /* scores, then the weighted sum of values */
        cost.flops[op->arith] = 4 * op->pairs * n * k;
        cost.bytes = 2 * op->keys * op->kv_heads * op->format->row_bytes(k);
        break;
    case RIDGE_OP_LOOKUP:
        cost.bytes = m * op->format->row_bytes(k);
        break;
    case RIDGE_OP_NORM:
        cost.bytes = n * k * sizeof(float);
        break;
    case RIDGE_OP_APPEND:
    case RIDGE_OP_ROPE:
    case RIDGE_OP_END:
        break;
    }
    return cost;
}

void ridge_cost_add(ridge_cost *sum, const ridge_cost *cost)
{
    for (size_t arith = 0; arith < RIDGE_ARITH_END; arith++)
        sum->flops[arith] += cost->flops[arith];
    sum->bytes += cost->bytes;
}

uint64_t ridge_cost_flops(const ridge_cost *cost)
{
    uint64_t flops = 0;
    for (size_t arith = 0; arith < RIDGE_ARITH_END; arith++)
        flops += cost->flops[arith];
    return flops;
}

double ridge_share_of_peak(const ridge_cost *cost, const double peak_gops[RIDGE_ARITH_END], double seconds)
{
    double least_seconds = 0;
    for (size_t arith = 0; arith < RIDGE_ARITH_END; arith++)
        if (cost->flops[arith])
            least_seconds += (double)cost->flops[arith] / (peak_gops[arith] * 1e9);
    return least_seconds / seconds;
}

static bool same_entry(const ridge_op *a, const ridge_op *b)
{
    return a->kind == b->kind && a->variant == b->variant && a->format == b->format &&
           a->activations == b->activations && a->arith == b->arith &&
           (a->label == b->label || (a->label && b->label && strcmp(a->label, b->label) == 0));
}

/* NULL if a new entry is needed and there is no memory for it. */
static ridge_tally_entry *entry_for(ridge_tally *tally, const ridge_op *op)
{
    for (size_t i = 0; i < tally->n_entries; i++)
        if (same_entry(&tally->entries[i].op, op))
            return &tally->entries[i];
    ridge_tally_entry *entries = realloc(tally->entries, (tally->n_entries + 1) * sizeof *entries);
    if (!entries)
        return NULL;
    tally->entries = entries;
    entries[tally->n_entries] = (ridge_tally_entry){.op = *op};
    return &entries[tally->n_entries++];
}

static void begin_op(void *user, const ridge_op *op)
{
    (void)op;
    ridge_tally *tally = user;
    tally->began = ridge_now();
}

static void end_op(void *user, const ridge_op *op)
{
    ridge_tally *tally = user;
    double seconds = ridge_now() - tally->began;
    ridge_cost cost = ridge_op_cost(op);
    ridge_cost_add(&tally->total, &cost);

    ridge_tally_entry *entry = entry_for(tally, op);
    if (!entry) {
        tally->out_of_memory = true;
        return;
    }
    entry->calls++;
    entry->seconds += seconds;
    ridge_cost_add(&entry->cost, &cost);
}

ridge_observer ridge_tally_observer(ridge_tally *tally)
{
    return (ridge_observer){.begin = begin_op, .end = end_op, .user = tally};
}

void ridge_tally_release(ridge_tally *tally)
{
    free(tally->entries);
    *tally = (ridge_tally){0};
}
