#include "models/mixes.h"

#include "kernels/core/common.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The layers that a rule applies to. */
typedef enum {
    EVERY,
    FIRST_TWO,
    FIRST_FOUR,
    FIRST_EIGHTH,
    FIRST_SIXTEENTH,
    SPREAD,  /* the first eighth, the last eighth, and every third layer between */
    GROUPED, /* every layer, if four or more heads share their values, which are then few */
} layer_set;

typedef enum {
    ANY,
    FALCON,
    NOT_FALCON
} family;

typedef struct {
    ridge_role role;
    const char *format;
    layer_set layers;
    family family;
} rule;

/* A tensor gets the format of the first rule that applies to it, or else the base. */
struct ridge_mix {
    const char *name, *base;
    rule rules[7];
};

#define VALUE RIDGE_ROLE_VALUE
#define OUT RIDGE_ROLE_ATTN_OUT
#define DOWN RIDGE_ROLE_DOWN

/* clang-format off */
static const ridge_mix mixes[] = {
    {"q2_k_s", "q2_k", {{VALUE, "q4_k", GROUPED, ANY},
                        {DOWN, "q4_k", FIRST_EIGHTH, ANY}}},
    {"q2_k_m", "q2_k", {{VALUE, "q4_k", GROUPED, ANY},
                        {VALUE, "q3_k", EVERY, ANY},
                        {OUT, "q3_k", EVERY, NOT_FALCON},
                        {DOWN, "q3_k", EVERY, ANY}}},
    {"q3_k_s", "q3_k", {{0}}},
    {"q3_k_m", "q3_k", {{VALUE, "q5_k", FIRST_TWO, ANY},
                        {VALUE, "q4_k", EVERY, ANY},
                        {OUT, "q4_k", EVERY, NOT_FALCON},
                        {DOWN, "q5_k", FIRST_SIXTEENTH, ANY},
                        {DOWN, "q4_k", EVERY, NOT_FALCON},
                        {DOWN, "q4_k", SPREAD, FALCON}}},
    {"q3_k_l", "q3_k", {{VALUE, "q5_k", EVERY, ANY},
                        {OUT, "q5_k", EVERY, NOT_FALCON},
                        {OUT, "q4_k", EVERY, FALCON},
                        {DOWN, "q5_k", EVERY, NOT_FALCON},
                        {DOWN, "q4_k", EVERY, FALCON}}},
    {"q4_k_s", "q4_k", {{VALUE, "q5_k", FIRST_FOUR, ANY},
                        {DOWN, "q5_k", FIRST_EIGHTH, NOT_FALCON}}},
    {"q4_k_m", "q4_k", {{VALUE, "q6_k", SPREAD, ANY},
                        {DOWN, "q6_k", SPREAD, NOT_FALCON},
                        {DOWN, "q6_k", FIRST_SIXTEENTH, FALCON},
                        {DOWN, "q5_k", SPREAD, FALCON}}},
    {"q5_k_s", "q5_k", {{0}}},
    {"q5_k_m", "q5_k", {{VALUE, "q6_k", SPREAD, ANY},
                        {DOWN, "q6_k", SPREAD, ANY}}},
    {"iq4_nl_m", "iq4_nl", {{VALUE, "q5_k", GROUPED, ANY},
                            {DOWN, "q5_k", FIRST_EIGHTH, ANY}}},
    {"iq4_xs_m", "iq4_xs", {{VALUE, "q5_k", GROUPED, ANY},
                            {DOWN, "q5_k", FIRST_EIGHTH, ANY}}},
};
/* clang-format on */

const ridge_mix *ridge_mix_at(size_t index)
{
    return index < RIDGE_COUNT(mixes) ? &mixes[index] : NULL;
}

const ridge_mix *ridge_mix_find(const char *name)
{
    for (size_t i = 0; i < RIDGE_COUNT(mixes); i++)
        if (strcasecmp(name, mixes[i].name) == 0)
            return &mixes[i];
    return NULL;
}

const ridge_mix *ridge_mix_of(const ridge_recipe *recipe)
{
    char base[sizeof recipe->name];
    snprintf(base, sizeof base, "%.*s", (int)strcspn(recipe->name, "+"), recipe->name);
    const ridge_mix *mix = ridge_mix_find(base);
    return mix && recipe->base == ridge_mix_base(mix) ? mix : NULL; /* a plugin's format may have the name */
}

const char *ridge_mix_name(const ridge_mix *mix)
{
    return mix->name;
}

const ridge_format *ridge_mix_base(const ridge_mix *mix)
{
    return ridge_format_find(mix->base);
}

static bool holds_layer(layer_set set, const ridge_model_info *info, size_t layer)
{
    const size_t eighth = info->layers / 8;
    switch (set) {
    case FIRST_TWO:
        return layer < 2;
    case FIRST_FOUR:
        return layer < 4;
    case FIRST_EIGHTH:
        return layer < eighth;
    case FIRST_SIXTEENTH:
        return layer < info->layers / 16;
    case SPREAD:
        return layer < eighth || layer >= 7 * info->layers / 8 || (layer - eighth) % 3 == 2;
    case GROUPED:
        return info->heads >= 4 * info->kv_heads;
    default:
        return true;
    }
}

/* Llama 2 and 3 at 70B and Qwen2 at 72B, whose values are an eighth the size of their queries. */
static bool is_70b(const ridge_model_info *info)
{
    bool llama = strcmp(info->architecture, "llama") == 0 || strcmp(info->architecture, "mistral") == 0;
    return info->layers == 80 &&
           (llama ? info->heads != info->kv_heads : strcmp(info->architecture, "qwen2") == 0);
}

const ridge_format *ridge_mix_format(const ridge_mix *mix, const ridge_model_info *info, ridge_role role,
                                     size_t layer)
{
    const family ours = strcmp(info->architecture, "falcon") == 0 ? FALCON : NOT_FALCON;
    if (role == RIDGE_ROLE_HEAD)
        return ridge_format_find(ours == FALCON ? "q8_0" : "q6_k");

    const rule *r = mix->rules; /* the last has no format */
    while (r->format && !(r->role == role && (r->family == ANY || r->family == ours) &&
                          holds_layer(r->layers, info, layer)))
        r++;
    const char *name = r->format ? r->format : mix->base;
    if (role == VALUE && is_70b(info) && (strcmp(name, "q3_k") == 0 || strcmp(name, "q4_k") == 0))
        name = "q5_k";
    return ridge_format_find(name);
}

const ridge_format *ridge_format_fitting(const ridge_format *format, size_t cols)
{
    static const char *const narrower[][2] = {{"q2_k", "q4_0"}, {"q3_k", "q4_0"}, {"q4_k", "q5_0"},
                                              {"q5_k", "q5_1"}, {"q6_k", "q8_0"}, {"iq4_xs", "iq4_nl"}};
    if (cols % format->block == 0)
        return format;
    for (size_t i = 0; i < RIDGE_COUNT(narrower); i++)
        if (strcmp(format->name, narrower[i][0]) == 0)
            format = ridge_format_find(narrower[i][1]);
    return cols % format->block == 0 ? format : &ridge_format_f16;
}
