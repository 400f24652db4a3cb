/* A registry holds the built-in variants and formats, and after them those of plug-ins. Wherever one is only
 * read, NULL stands for the built-in ones alone. Any number of threads may read a registry at once. It must
 * outlive the contexts, recipes and models that were made with it. */
#ifndef RIDGE_REGISTRY_H
#define RIDGE_REGISTRY_H

#include <ridge/variant.h>

typedef struct ridge_registry ridge_registry;
struct ridge_plugin;

ridge_status ridge_registry_create(ridge_registry **out, ridge_error *err);
void ridge_registry_free(ridge_registry *registry);

/* Adds all of a table (see <ridge/plugin.h>), or on failure nothing. It must be complete, its names new, and
 * this CPU able to run its variants. None of its functions is called: whether they are right is for
 * `ridge kernels check` to say. The table's code and strings must outlive the registry. */
ridge_status ridge_registry_add(ridge_registry *registry, const struct ridge_plugin *table, ridge_error *err);

/* Marks a plug-in's variant as wrong. It is still listed, but no context made afterwards will run it. */
void ridge_registry_bar(ridge_registry *registry, const ridge_variant *variant);
bool ridge_registry_barred(const ridge_registry *registry, const ridge_variant *variant);

/* As the functions of <ridge/variant.h> and <ridge/format.h>, which know only what is built in. */
size_t ridge_registry_variant_count(const ridge_registry *registry);
const ridge_variant *ridge_registry_variant_at(const ridge_registry *registry, size_t index);
const ridge_variant *ridge_registry_variant_find(const ridge_registry *registry, const char *name);
size_t ridge_registry_format_count(const ridge_registry *registry);
const ridge_format *ridge_registry_format_at(const ridge_registry *registry, size_t index);
const ridge_format *ridge_registry_format_find(const ridge_registry *registry, const char *name);

/* The name of the plug-in that added it, or NULL. */
const char *ridge_registry_variant_origin(const ridge_registry *registry, const ridge_variant *variant);
const char *ridge_registry_format_origin(const ridge_registry *registry, const ridge_format *format);

#endif
