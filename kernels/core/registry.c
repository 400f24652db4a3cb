#include <ridge/variant.h>

#include "kernels/core/common.h"

#include <string.h>

static const ridge_variant *const variants[] = {
    NULL,
};

size_t ridge_variant_count(void)
{
    return RIDGE_COUNT(variants) - 1;
}

const ridge_variant *ridge_variant_at(size_t index)
{
    return index < RIDGE_COUNT(variants) ? variants[index] : NULL;
}

const ridge_variant *ridge_variant_find(const char *name)
{
    for (size_t i = 0; i < ridge_variant_count(); i++)
        if (strcmp(variants[i]->name, name) == 0)
            return variants[i];
    return NULL;
}

const char *ridge_kernel_kind_name(ridge_kernel_kind kind)
{
    static const char *const names[RIDGE_KERNEL_END] = {"gemm", "attention", "dequant", "rowwise"};
    return (unsigned)kind < RIDGE_KERNEL_END ? names[kind] : "unknown";
}
