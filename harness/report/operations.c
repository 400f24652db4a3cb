#include "harness/report/operations.h"

#include "kernels/core/common.h"

#include <assert.h>
#include <string.h>

void operations_append(json_t *operations, const char *phase, const ridge_tally *tally)
{
    for (size_t i = 0; i < tally->n_entries; i++) {
        const ridge_tally_entry *entry = &tally->entries[i];
        const ridge_op *op = &entry->op;
        uint64_t flops = ridge_cost_flops(&entry->cost);
        json_t *out = json_object();
        result_set_text(out, "phase", phase);
        result_set_text(out, "label", op->label);
        result_set_text(out, "variant", op->variant ? op->variant->name : NULL);
        result_set_text(out, "format", op->format ? op->format->name : NULL);
        result_set_text(out, "activations", op->activations ? op->activations->name : "f32");
        result_set_text(out, "arith", flops ? ridge_arith_name(op->arith) : NULL);
        result_set_count(out, "calls", entry->calls);
        result_set_count(out, "flops", flops);
        result_set_count(out, "bytes", entry->cost.bytes);
        json_array_append_new(operations, out);
    }
}

static bool is_forced(const kernel_set *forced, const ridge_variant *variant)
{
    for (size_t i = 0; i < forced->count; i++)
        if (strcmp(forced->names[i], variant->name) == 0)
            return true;
    return false;
}

/* Adds the labels that one forced variant misses to the keys of missed. */
static void check_variant(json_t *missed, run_result *result, const json_t *operations,
                          const ridge_registry *registry, const kernel_set *forced,
                          const ridge_variant *wanted, const char *recipe)
{
    assert(wanted);
    char labels[512] = "";
    bool used = false;
    for (size_t i = 0; i < json_array_size(operations); i++) {
        const json_t *op = json_array_get(operations, i);
        const char *label = result_get_text(op, "label");
        const ridge_variant *ran = ridge_registry_variant_find(registry, result_get_text(op, "variant"));
        used = used || ran == wanted;
        if (ran && ran->kind == wanted->kind && !is_forced(forced, ran) && !json_object_get(missed, label)) {
            json_object_set_new(missed, label, json_null());
            ridge_list_append(labels, sizeof labels, label);
        }
    }
    if (!used)
        result_warn(result, "%s: %s was forced, but takes no operation", recipe, wanted->name);
    else if (*labels)
        result_warn(result, "%s: %s was forced, but cannot take %s", recipe, wanted->name, labels);
}

json_t *operations_not_forced(run_result *result, const json_t *operations, const ridge_registry *registry,
                              const kernel_set *forced, const char *recipe)
{
    json_t *missed = json_object();
    for (size_t i = 0; i < forced->count && json_array_size(operations); i++)
        check_variant(missed, result, operations, registry, forced,
                      ridge_registry_variant_find(registry, forced->names[i]), recipe);
    json_t *labels = json_array();
    for (void *at = json_object_iter(missed); at; at = json_object_iter_next(missed, at))
        json_array_append_new(labels, json_string(json_object_iter_key(at)));
    json_decref(missed);
    return labels;
}
