/* Whether a kernel variant is right: against float64, on edge shapes and extreme values, between guard pages.
 */
#ifndef RIDGE_LAB_CHECK_H
#define RIDGE_LAB_CHECK_H

#include <ridge/variant.h>

#include <stdint.h>

typedef struct {
    size_t cases;
    double worst;        /* the largest error, as a share of its tolerance */
    char last_case[160]; /* on failure, the one that failed */
    char failure[256];   /* empty if the variant passed */
} check_verdict;

/* How a trial's process says that it, and not the variant, is at fault. */
#define CHECK_EXIT_ENVIRONMENT 4

/* Runs in a child process, so that a variant that crashes gets a verdict too. Call it while this process has
 * one thread. The CPU must be able to run the variant, which need not be in the registry. */
ridge_status check_variant(check_verdict *out, const ridge_variant *variant, uint64_t seed, ridge_error *err);

/* Whether a variant is used for a format. Only dequant variants take the formats of activations. */
static inline bool variant_takes(const ridge_variant *variant, const ridge_format *format)
{
    return variant->format ? variant->format == format
                           : variant->kind == RIDGE_KERNEL_DEQUANT || !format->activations;
}

#endif
