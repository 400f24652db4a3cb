/* All that a plug-in includes: see docs/plugins.md. A plug-in is a shared object that exports one table:
 *
 *     static const ridge_variant *const variants[] = {&my_gemm.variant, NULL};
 *     RIDGE_PLUGIN(.name = "mine", .variants = variants);
 *
 * Later releases only add fields to the ends of these structs, and zero is the default of each. The table
 * records the sizes that it was built with, so an old plug-in keeps working. */
#ifndef RIDGE_PLUGIN_H
#define RIDGE_PLUGIN_H

#include <ridge/kernel/attention.h>
#include <ridge/kernel/dequant.h>
#include <ridge/kernel/formats.h>
#include <ridge/kernel/layouts.h>
#include <ridge/kernel/rowwise.h>

/* Rises only with a change that sizes cannot express. */
#define RIDGE_PLUGIN_VERSION 1

#define RIDGE_PLUGIN_SYMBOL "ridge_plugin_table"

/* In bytes. */
typedef struct {
    uint32_t table, variant, format, layout;
    uint32_t gemm, attention, dequant, rowwise;
    uint32_t gemm_tile, attention_tile;
} ridge_plugin_sizes;

/* Variants, their layouts and formats are copied when they are added to a registry. So a function that is
 * given one of the plug-in's own formats knows it by its name, and not by its address. */
typedef struct ridge_plugin {
    uint32_t version;
    ridge_plugin_sizes sizes;
    const char *name;
    /* Each list ends with NULL, and either may be left out. */
    const ridge_variant *const *variants;
    const ridge_format *const *formats;
} ridge_plugin;

#define RIDGE_PLUGIN_SIZES                                                                                   \
    {                                                                                                        \
        sizeof(ridge_plugin), sizeof(ridge_variant), sizeof(ridge_format), sizeof(ridge_layout),             \
            sizeof(ridge_gemm_kernel), sizeof(ridge_attention_kernel), sizeof(ridge_dequant_kernel),         \
            sizeof(ridge_rowwise_kernel), sizeof(ridge_gemm_tile), sizeof(ridge_attention_tile)              \
    }

/* Defines the table. The arguments set its name and its lists. */
#define RIDGE_PLUGIN(...)                                                                                    \
    __attribute__((visibility("default"))) const ridge_plugin ridge_plugin_table = {                         \
        .version = RIDGE_PLUGIN_VERSION, .sizes = RIDGE_PLUGIN_SIZES, __VA_ARGS__}

#endif
