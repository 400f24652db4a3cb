#include "kernels/attention/kernel.h"
#include "kernels/core/common.h"
#include "kernels/dequant/kernel.h"
#include "kernels/gemm/kernel.h"
#include "kernels/rowwise/kernel.h"

#include <string.h>

#define RIDGE_GEMM(name, isa) RIDGE_VARIANT(gemm, name)
#define RIDGE_ATTENTION(name, isa) RIDGE_VARIANT(attention, name)
#define RIDGE_DEQUANT(name, isa) RIDGE_VARIANT(dequant, name)
#define RIDGE_ROWWISE(name, isa) RIDGE_VARIANT(rowwise, name)

#define RIDGE_VARIANT(kind, name) extern const ridge_##kind##_kernel ridge_##kind##_##name;
#include "kernels/core/all_variants.h"
#undef RIDGE_VARIANT

static const ridge_variant *const variants[] = {
#define RIDGE_VARIANT(kind, name) &ridge_##kind##_##name.variant,
#include "kernels/core/all_variants.h"
#undef RIDGE_VARIANT
};

size_t ridge_variant_count(void)
{
    return RIDGE_COUNT(variants);
}

const ridge_variant *ridge_variant_at(size_t index)
{
    return index < RIDGE_COUNT(variants) ? variants[index] : NULL;
}

const ridge_variant *ridge_variant_find(const char *name)
{
    for (size_t i = 0; i < RIDGE_COUNT(variants); i++)
        if (strcmp(variants[i]->name, name) == 0)
            return variants[i];
    return NULL;
}

const char *ridge_kernel_kind_name(ridge_kernel_kind kind)
{
    static const char *const names[RIDGE_KERNEL_END] = {"gemm", "attention", "dequant", "rowwise"};
    return (unsigned)kind < RIDGE_KERNEL_END ? names[kind] : "unknown";
}
