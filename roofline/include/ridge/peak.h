/* The ceiling on arithmetic: the fastest exact multiply-adds on a context's threads, from registers. */
#ifndef RIDGE_PEAK_H
#define RIDGE_PEAK_H

#include <ridge/ctx.h>

typedef struct ridge_peak ridge_peak;

/* Tries every instruction sequence that the context's features allow and keeps the best few for each kind of
 * arithmetic, which takes about 0.2 s. The context must outlive the result. */
ridge_status ridge_peak_create(ridge_peak **out, ridge_ctx *ctx, ridge_error *err);
void ridge_peak_free(ridge_peak *peak);

/* Computes for about that long, and returns GOP/s over all threads; a multiply-add is two operations. As with
 * ridge_reader_sample(), it is the best sequence's mean over the whole time. Allocates nothing. */
double ridge_peak_sample(ridge_peak *peak, ridge_arith arith, double seconds);

/* The sequence that has been fastest so far, such as "vpmaddubsw + vpaddw". A constant. */
const char *ridge_peak_sequence(const ridge_peak *peak, ridge_arith arith);

/* Whether this build has sequences of its own for an instruction set. If not, it has no kernels for it
 * either, and its peak is that of the level below. */
bool ridge_peak_covers(ridge_isa isa);

#endif
