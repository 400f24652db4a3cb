/* The inside of a registry: its copies of what plug-ins added, in this release's structs. */
#ifndef RIDGE_CORE_REGISTRY_H
#define RIDGE_CORE_REGISTRY_H

#include <ridge/plugin.h>
#include <ridge/registry.h>

enum {
    RIDGE_MAX_ADDED_VARIANTS = 256,
    RIDGE_MAX_ADDED_FORMATS = 64,
};

typedef struct {
    union {
        ridge_variant variant;
        ridge_gemm_kernel gemm;
        ridge_attention_kernel attention;
        ridge_dequant_kernel dequant;
        ridge_rowwise_kernel rowwise;
    };
    ridge_layout layout; /* of a GEMM that has its own */
    const char *origin;
    bool barred;
} ridge_added_variant;

typedef struct {
    ridge_format format;
    const ridge_format *source; /* as the plug-in's variants refer to it */
    const char *origin;
} ridge_added_format;

struct ridge_registry {
    ridge_added_variant variants[RIDGE_MAX_ADDED_VARIANTS];
    ridge_added_format formats[RIDGE_MAX_ADDED_FORMATS];
    size_t n_variants, n_formats;
};

/* Whether the drivers can use a format or a variant, and the registry has no other of its name. */
ridge_status ridge_format_validate(const ridge_registry *registry, const ridge_format *format,
                                   ridge_error *err);
ridge_status ridge_variant_validate(const ridge_registry *registry, const ridge_variant *variant,
                                    ridge_error *err);

#endif
