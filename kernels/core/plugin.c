/* Copies a plug-in's table into a registry. Its structs may be shorter than ours, and the rest is zero. */
#include "kernels/core/common.h"
#include "kernels/core/registry.h"

#define END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* A struct must reach its last required field. A kernel is measured as if its first member, which may grow by
 * itself, were ours. */
static ridge_status check_sizes(const ridge_plugin_sizes *sizes, ridge_error *err)
{
    const size_t grown = sizeof(ridge_variant) - sizes->variant;
    const struct {
        const char *name;
        size_t theirs, least, ours;
    } structs[] = {
#define SIZES(type, theirs, last) {#type, theirs, END_OF(type, last), sizeof(type)}
        SIZES(ridge_plugin, sizes->table, formats),
        SIZES(ridge_variant, sizes->variant, priority),
        SIZES(ridge_format, sizes->format, dequantize),
        SIZES(ridge_layout, sizes->layout, unpack),
        SIZES(ridge_gemm_kernel, sizes->gemm + grown, many_rows),
        SIZES(ridge_attention_kernel, sizes->attention + grown, rows),
        SIZES(ridge_dequant_kernel, sizes->dequant + grown, dequantize),
        SIZES(ridge_rowwise_kernel, sizes->rowwise + grown, finish),
        SIZES(ridge_gemm_tile, sizes->gemm_tile, k),
        SIZES(ridge_attention_tile, sizes->attention_tile, softmax),
#undef SIZES
    };
    for (size_t i = 0; i < RIDGE_COUNT(structs); i++) {
        if (structs[i].theirs > structs[i].ours)
            return ridge_fail(err, RIDGE_UNSUPPORTED,
                              "it was built for a newer release, whose %s is larger; rebuild it with this "
                              "release's headers",
                              structs[i].name);
        if (structs[i].theirs < structs[i].least)
            return ridge_fail(err, RIDGE_INVALID,
                              "its size of %s is too small; define the table with RIDGE_PLUGIN()",
                              structs[i].name);
    }
    return RIDGE_OK;
}

static ridge_status add_format(ridge_registry *registry, const ridge_plugin *table,
                               const ridge_format *source, ridge_error *err)
{
    if (registry->n_formats == RIDGE_MAX_ADDED_FORMATS)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "plug-ins may add at most %d formats",
                          RIDGE_MAX_ADDED_FORMATS);
    ridge_added_format entry = {.source = source, .origin = table->name};
    memcpy(&entry.format, source, table->sizes.format);
    RIDGE_TRY(ridge_format_validate(registry, &entry.format, err));
    registry->formats[registry->n_formats++] = entry;
    return RIDGE_OK;
}

/* The registry's copy of a format, if it has one. */
static const ridge_format *adopt_format(const ridge_registry *registry, const ridge_format *format)
{
    for (size_t i = 0; i < registry->n_formats; i++)
        if (registry->formats[i].source == format)
            return &registry->formats[i].format;
    return format;
}

static const ridge_layout *adopt_layout(ridge_layout *copy, const ridge_layout *layout, size_t bytes)
{
    static const ridge_layout *const shared[] = {NULL,
                                                 &ridge_layout_rows,
                                                 &ridge_layout_floats,
                                                 &ridge_layout_q4_0,
                                                 &ridge_layout_q8_0,
                                                 &ridge_layout_int8,
                                                 &ridge_layout_int4};
    for (size_t i = 0; i < RIDGE_COUNT(shared); i++)
        if (layout == shared[i])
            return layout;
    return memcpy(copy, layout, bytes);
}

static ridge_status add_variant(ridge_registry *registry, const ridge_plugin *table,
                                const ridge_variant *source, ridge_error *err)
{
    if (registry->n_variants == RIDGE_MAX_ADDED_VARIANTS)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "plug-ins may add at most %d variants",
                          RIDGE_MAX_ADDED_VARIANTS);
    const ridge_plugin_sizes *sizes = &table->sizes;
    const size_t bytes[RIDGE_KERNEL_END] = {sizes->gemm, sizes->attention, sizes->dequant, sizes->rowwise};
    ridge_added_variant *entry = memset(&registry->variants[registry->n_variants], 0, sizeof *entry);
    ridge_variant *variant = memcpy(&entry->variant, source, sizes->variant);
    if ((unsigned)variant->kind < RIDGE_KERNEL_END)
        memcpy((char *)entry + sizeof *variant, (const char *)source + sizes->variant,
               bytes[variant->kind] - sizes->variant);

    entry->origin = table->name;
    variant->format = adopt_format(registry, variant->format);
    if (variant->kind == RIDGE_KERNEL_GEMM) {
        entry->gemm.activations = adopt_format(registry, entry->gemm.activations);
        entry->gemm.layout = adopt_layout(&entry->layout, entry->gemm.layout, sizes->layout);
    }
    RIDGE_TRY(ridge_variant_validate(registry, variant, err));
    registry->n_variants++;
    return RIDGE_OK;
}

static ridge_status add_lists(ridge_registry *registry, const ridge_plugin *table, ridge_error *err)
{
    if (!table->name || !*table->name)
        return ridge_fail(err, RIDGE_INVALID, "its table has no name");
    if (!(table->formats && *table->formats) && !(table->variants && *table->variants))
        return ridge_fail(err, RIDGE_INVALID, "its table lists no variant and no format");
    for (size_t i = 0; table->formats && table->formats[i]; i++)
        RIDGE_TRY(add_format(registry, table, table->formats[i], err));
    for (size_t i = 0; table->variants && table->variants[i]; i++)
        RIDGE_TRY(add_variant(registry, table, table->variants[i], err));
    return RIDGE_OK;
}

ridge_status ridge_registry_add(ridge_registry *registry, const ridge_plugin *table, ridge_error *err)
{
    if (table->version == 0)
        return ridge_fail(err, RIDGE_INVALID, "its table has no version; define it with RIDGE_PLUGIN()");
    if (table->version > RIDGE_PLUGIN_VERSION)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "its table has version %u, and this release reads up to %d",
                          table->version, RIDGE_PLUGIN_VERSION);
    RIDGE_TRY(check_sizes(&table->sizes, err));
    ridge_plugin whole = {0};
    memcpy(&whole, table, table->sizes.table);

    size_t n_variants = registry->n_variants, n_formats = registry->n_formats;
    ridge_status status = add_lists(registry, &whole, err);
    if (status != RIDGE_OK) {
        registry->n_variants = n_variants;
        registry->n_formats = n_formats;
    }
    return status;
}
