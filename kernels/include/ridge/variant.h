/* Kernel variants. Checks, benchmarks and selection all walk them: see also <ridge/registry.h>. */
#ifndef RIDGE_VARIANT_H
#define RIDGE_VARIANT_H

#include <ridge/cpu.h>
#include <ridge/format.h>

typedef enum {
    RIDGE_KERNEL_GEMM,
    RIDGE_KERNEL_ATTENTION,
    RIDGE_KERNEL_DEQUANT,
    RIDGE_KERNEL_ROWWISE,
    RIDGE_KERNEL_END,
} ridge_kernel_kind;

/* The first member of every kind's kernel struct. */
typedef struct {
    const char *name; /* operation, format, instruction set, tile */
    const char *summary;
    ridge_kernel_kind kind;
    const ridge_format *format; /* of the weights, or of the KV cache; NULL takes any */
    ridge_cpu needs;
    int priority; /* the highest that fits is chosen */
    bool untimed; /* checked in emulation alone: its authors have not timed it on real hardware */
} ridge_variant;

/* "gemm", "attention", "dequant" or "rowwise". */
const char *ridge_kernel_kind_name(ridge_kernel_kind kind);

/* Every variant in this build, whether or not this CPU can run it. */
size_t ridge_variant_count(void);
const ridge_variant *ridge_variant_at(size_t index);
const ridge_variant *ridge_variant_find(const char *name); /* NULL if there is none */

#endif
