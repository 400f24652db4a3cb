#include <ridge/recipe.h>

#include "kernels/core/common.h"
#include "models/mixes.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const part_names[RIDGE_PART_END] = {"emb", "head", "attn", "ffn", "kv"};

static ridge_status parse_format(const ridge_format **out, const ridge_registry *registry, const char *name,
                                 const char *recipe, ridge_error *err)
{
    *out = ridge_registry_format_find(registry, name);
    if (*out)
        return RIDGE_OK;
    if (ridge_mix_find(name))
        return ridge_fail(err, RIDGE_INVALID,
                          "recipe '%s': %s is a mix, which only the start of a recipe can name", recipe,
                          name);
    char known[256] = "", mixes[128] = "";
    for (size_t i = 0; i < ridge_registry_format_count(registry); i++)
        if (!ridge_registry_format_at(registry, i)->activations)
            ridge_list_append(known, sizeof known, ridge_registry_format_at(registry, i)->name);
    for (size_t i = 0; ridge_mix_at(i); i++)
        ridge_list_append(mixes, sizeof mixes, ridge_mix_name(ridge_mix_at(i)));
    return ridge_fail(err, RIDGE_INVALID,
                      "unknown recipe '%s': no format is named '%s'; the formats are %s; the mixes are %s",
                      recipe, name, known, mixes);
}

static ridge_status parse_part(ridge_recipe *out, const ridge_registry *registry, char *clause,
                               const char *recipe, ridge_error *err)
{
    const char *name = strsep(&clause, "=");
    if (!clause)
        return ridge_fail(err, RIDGE_INVALID, "unknown recipe '%s': '+%s' is not of the form +PART=FORMAT",
                          recipe, name);
    char known[64] = "";
    for (size_t part = 0; part < RIDGE_PART_END; part++) {
        ridge_list_append(known, sizeof known, part_names[part]);
        if (strcasecmp(name, part_names[part]) != 0)
            continue;
        if (out->parts[part])
            return ridge_fail(err, RIDGE_INVALID, "recipe '%s' names %s twice", recipe, part_names[part]);
        return parse_format(&out->parts[part], registry, clause, recipe, err);
    }
    return ridge_fail(err, RIDGE_INVALID, "unknown recipe '%s': no part is named '%s'; the parts are %s",
                      recipe, name, known);
}

ridge_status ridge_recipe_parse_with(ridge_recipe *out, const ridge_registry *registry, const char *text,
                                     ridge_error *err)
{
    ridge_recipe recipe = {0};
    char copy[sizeof recipe.name];
    if ((size_t)snprintf(copy, sizeof copy, "%s", text) >= sizeof copy)
        return ridge_fail(err, RIDGE_INVALID, "recipe '%.40s...' is too long", text);

    char *rest = copy;
    const char *base = strsep(&rest, "+");
    const ridge_mix *mix = ridge_registry_format_find(registry, base) ? NULL : ridge_mix_find(base);
    if (mix)
        recipe.base = ridge_mix_base(mix);
    else if (strcasecmp(base, "stored") != 0)
        RIDGE_TRY(parse_format(&recipe.base, registry, base, text, err));
    while (rest)
        RIDGE_TRY(parse_part(&recipe, registry, strsep(&rest, "+"), text, err));

    snprintf(recipe.name, sizeof recipe.name, "%s",
             mix           ? ridge_mix_name(mix)
             : recipe.base ? recipe.base->name
                           : "stored");
    for (size_t part = 0; part < RIDGE_PART_END; part++) {
        size_t used = strlen(recipe.name);
        if (recipe.parts[part])
            snprintf(recipe.name + used, sizeof recipe.name - used, "+%s=%s", part_names[part],
                     recipe.parts[part]->name);
    }
    *out = recipe;
    return RIDGE_OK;
}

ridge_status ridge_recipe_parse(ridge_recipe *out, const char *text, ridge_error *err)
{
    return ridge_recipe_parse_with(out, NULL, text, err);
}
