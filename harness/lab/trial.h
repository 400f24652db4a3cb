/* What the checks of every kind of kernel share: guarded buffers, test values and the verdict.
 *
 * A trial runs in a process of its own (see check.h), so running out of memory simply ends it. */
#ifndef RIDGE_LAB_TRIAL_H
#define RIDGE_LAB_TRIAL_H

#include "harness/lab/check.h"
#include "kernels/core/common.h"
#include "kernels/core/random.h"

#include <ridge/ctx.h>
#include <ridge/mat.h>

#define TRIAL_MAX_BUFFERS 32

/* Half the distance from 1 to the next float: the most that one rounding can cost, relatively. */
#define FLOAT_UNIT 0x1p-24

typedef struct {
    const char *label;
    char *mapping, *data;
    size_t mapped, bytes;
} trial_region;

/* In memory that the parent shares, so that it can be read after a crash. */
typedef struct {
    check_verdict verdict;
    trial_region regions[TRIAL_MAX_BUFFERS];
    size_t n_regions;
    const char *fault; /* the address that could not be touched */
    bool finished;
    bool starved; /* of memory or threads, which is not the variant's fault */
} trial_report;

typedef struct {
    const ridge_variant *variant;
    const ridge_format *format; /* NULL for all of the registry's that the variant takes */
    const ridge_registry *registry;
    ridge_ctx *ctx; /* prefers the variant, and has two threads */
    ridge_random random;
    size_t timeout_s;
    bool quick;
    check_verdict *verdict;
    trial_report *report;
} kernel_trial;

/* Starts to watch for faults, and the clock. */
void trial_begin(kernel_trial *trial);

/* Checks that nothing was written beside the buffers, frees them, and restarts the clock. */
void trial_end_case(kernel_trial *trial);

_Noreturn void trial_starve(kernel_trial *trial);

/* In the parent, after a crash: adds the buffer that was overrun, if one was, to the failure. */
void trial_explain_fault(trial_report *report);

/* Calls check for each format that the trial covers. */
void trial_each_format(kernel_trial *trial, void (*check)(kernel_trial *trial, const ridge_format *format));

/* Starts a case, and frees the last one's buffers. Returns false once a case has failed. */
__attribute__((format(printf, 2, 3))) bool trial_case(kernel_trial *trial, const char *format, ...);

/* Zeroed memory between two pages that fault. Cases take turns to push it against the one after, as far as
 * the alignment allows, and the one before. */
void *trial_buffer(kernel_trial *trial, size_t bytes, size_t alignment);

/* Names the latest buffer or matrix in messages. The label is a constant. */
void trial_label(kernel_trial *trial, const char *label);

/* A guarded matrix whose rows are `gap` floats apart, filled with a mark. */
ridge_mat trial_matrix(kernel_trial *trial, size_t rows, size_t cols, size_t gap, size_t alignment);

typedef enum {
    FILL_NORMAL,
    FILL_CONSTANT,  /* every code at one extreme */
    FILL_SIGNS,     /* one magnitude, with signs that depend on the column alone: rows align or oppose */
    FILL_ONE_PAIR,  /* in each block of 32, only two neighbours: the largest sums of pairs */
    FILL_ONE_BLOCK, /* each row is zero outside one block of 32 */
    FILL_OUTLIERS,  /* a few columns are 1,000 times the rest */
    FILL_LARGE,     /* about 10,000 */
    FILL_SMALL,     /* about 1e-7, where f16 is subnormal */
    FILL_ZERO,
    FILL_END,
} fill_kind;

const char *fill_name(fill_kind kind);
void trial_fill(kernel_trial *trial, ridge_mat m, fill_kind kind);

/* Brings values within a format's range. */
void trial_clamp(ridge_mat m, const ridge_format *format);

/* Each of these records the first failure, with its place. */
__attribute__((format(printf, 2, 3))) void trial_fail(kernel_trial *trial, const char *format, ...);
void trial_expect_near(kernel_trial *trial, size_t row, size_t col, float got, double expected,
                       double tolerance);
void trial_expect_same(kernel_trial *trial, ridge_mat got, ridge_mat expected, const char *what);
void trial_expect_gaps(kernel_trial *trial, ridge_mat m); /* of a trial_matrix(), still marked */

/* The checks, one a kind. */
void check_gemm(kernel_trial *trial);
void check_attention(kernel_trial *trial);
void check_dequant(kernel_trial *trial);
void check_rowwise(kernel_trial *trial);
void check_definition(kernel_trial *trial); /* of the trial's format */

#endif
