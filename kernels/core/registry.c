#include "kernels/core/registry.h"

#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

ridge_status ridge_registry_create(ridge_registry **out, ridge_error *err)
{
    *out = calloc(1, sizeof **out);
    return *out ? RIDGE_OK : ridge_out_of_memory(err);
}

void ridge_registry_free(ridge_registry *registry)
{
    free(registry);
}

size_t ridge_registry_variant_count(const ridge_registry *registry)
{
    return ridge_variant_count() + (registry ? registry->n_variants : 0);
}

const ridge_variant *ridge_registry_variant_at(const ridge_registry *registry, size_t index)
{
    if (index < ridge_variant_count() || !registry)
        return ridge_variant_at(index);
    index -= ridge_variant_count();
    return index < registry->n_variants ? &registry->variants[index].variant : NULL;
}

const ridge_variant *ridge_registry_variant_find(const ridge_registry *registry, const char *name)
{
    for (size_t i = 0; registry && i < registry->n_variants; i++)
        if (strcmp(registry->variants[i].variant.name, name) == 0)
            return &registry->variants[i].variant;
    return ridge_variant_find(name);
}

size_t ridge_registry_format_count(const ridge_registry *registry)
{
    return ridge_format_count() + (registry ? registry->n_formats : 0);
}

const ridge_format *ridge_registry_format_at(const ridge_registry *registry, size_t index)
{
    if (index < ridge_format_count() || !registry)
        return ridge_format_at(index);
    index -= ridge_format_count();
    return index < registry->n_formats ? &registry->formats[index].format : NULL;
}

const ridge_format *ridge_registry_format_find(const ridge_registry *registry, const char *name)
{
    for (size_t i = 0; registry && i < registry->n_formats; i++) {
        const ridge_format *format = &registry->formats[i].format;
        if (!format->activations && strcasecmp(format->name, name) == 0)
            return format;
    }
    return ridge_format_find(name);
}

static const ridge_added_variant *added(const ridge_registry *registry, const ridge_variant *variant)
{
    for (size_t i = 0; registry && i < registry->n_variants; i++)
        if (&registry->variants[i].variant == variant)
            return &registry->variants[i];
    return NULL;
}

void ridge_registry_bar(ridge_registry *registry, const ridge_variant *variant)
{
    const ridge_added_variant *entry = added(registry, variant);
    if (entry)
        registry->variants[entry - registry->variants].barred = true;
}

bool ridge_registry_barred(const ridge_registry *registry, const ridge_variant *variant)
{
    const ridge_added_variant *entry = added(registry, variant);
    return entry && entry->barred;
}

const char *ridge_registry_variant_origin(const ridge_registry *registry, const ridge_variant *variant)
{
    const ridge_added_variant *entry = added(registry, variant);
    return entry ? entry->origin : NULL;
}

const char *ridge_registry_format_origin(const ridge_registry *registry, const ridge_format *format)
{
    for (size_t i = 0; registry && i < registry->n_formats; i++)
        if (&registry->formats[i].format == format)
            return registry->formats[i].origin;
    return NULL;
}
