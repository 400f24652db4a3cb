/* The cost model: the arithmetic that an operation must do, and the bytes that it must read.
 *
 *   operation   FLOPs              bytes
 *   GEMM        2 m n k            n stored rows of width k, and 4 n for a bias
 *   attention   4 pairs n k        2 keys kv_heads rows of width k, in the cache's format
 *   lookup      0                  m stored rows of width k
 *   norm        0                  4 n k
 *   others      0                  0
 *
 * Only multiply-adds count, as two FLOPs whatever their type. Activations and writes are not counted. */
#ifndef RIDGE_COST_H
#define RIDGE_COST_H

#include <ridge/op.h>

typedef struct {
    uint64_t flops[RIDGE_ARITH_END];
    uint64_t bytes;
} ridge_cost;

ridge_cost ridge_op_cost(const ridge_op *op);

void ridge_cost_add(ridge_cost *sum, const ridge_cost *cost);

/* The FLOPs of all kinds together. */
uint64_t ridge_cost_flops(const ridge_cost *cost);

/* The sum of FLOPs / peak over the kinds of arithmetic, divided by the time taken. Peaks are in GOP/s, and
 * those of kinds with no FLOPs are not read. A share above 1 is not clamped. */
double ridge_share_of_peak(const ridge_cost *cost, const double peak_gops[RIDGE_ARITH_END], double seconds);

/* All the operations that share a kind, label, variant, formats and arithmetic. */
typedef struct {
    ridge_op op; /* the first of them; its label lives as long as the model */
    uint64_t calls;
    ridge_cost cost;
    double seconds; /* meaningless in a dry run */
} ridge_tally_entry;

/* The sum of what a context reports. Start from a zeroed one.
 *
 *     ridge_observer observer = ridge_tally_observer(&tally);
 *     ridge_ctx_observe(ctx, &observer); */
typedef struct {
    ridge_cost total;
    ridge_tally_entry *entries; /* in order of first appearance */
    size_t n_entries;
    bool out_of_memory; /* some entries are missing; total is still right */
    double began;       /* of the operation in progress */
} ridge_tally;

ridge_observer ridge_tally_observer(ridge_tally *tally);

/* Frees the entries and leaves the tally zeroed, ready to use again. */
void ridge_tally_release(ridge_tally *tally);

#endif
