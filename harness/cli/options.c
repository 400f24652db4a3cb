/* The shared options: one table gives both the parser and the help. */
#include "harness/cli/command.h"

#include "harness/lab/plugins.h"
#include "kernels/core/common.h"

#include <ridge/ctx.h>
#include <ridge/scheduler.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_TOKENS ((size_t)1 << 24)

typedef struct option_spec option_spec;

/* Stores one value, or one item of a list, in the option's field. */
typedef ridge_status value_parser(void *field, const option_spec *spec, const char *text, ridge_error *err);

struct option_spec {
    uint64_t flag;
    const char *letter, *name;
    const char *value; /* as the help calls it; NULL for a switch */
    const char *help;
    value_parser *parse;
    size_t offset;
    size_t least, most;
};

/* The options that a field is part of. */
static const run_options *options_of(const void *field, const option_spec *spec)
{
    return (const run_options *)((const char *)field - spec->offset);
}

static ridge_status parse_text(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    if (strlen(text) < spec->least)
        return ridge_fail(err, RIDGE_INVALID, "%s is empty", spec->name);
    *(const char **)field = text;
    return RIDGE_OK;
}

static ridge_status parse_size(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    errno = 0;
    unsigned long long value = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, "0123456789")] || errno || value < spec->least || value > spec->most)
        return ridge_fail(err, RIDGE_INVALID, "%s%s%s takes a whole number from %zu to %zu, not '%s'",
                          spec->letter, *spec->letter ? ", " : "", spec->name, spec->least, spec->most, text);
    *(size_t *)field = value;
    return RIDGE_OK;
}

static ridge_status parse_percentage(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(value >= 0 && value < 100))
        return ridge_fail(err, RIDGE_INVALID, "%s takes a percentage from 0 to under 100, not '%s'",
                          spec->name, text);
    *(percentage *)field = (percentage){true, value / 100};
    return RIDGE_OK;
}

static ridge_status parse_real(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= (double)spec->least && value <= (double)spec->most))
        return ridge_fail(err, RIDGE_INVALID, "%s takes a number from %zu to %zu, not '%s'", spec->name,
                          spec->least, spec->most, text);
    *(real_option *)field = (real_option){true, value};
    return RIDGE_OK;
}

static ridge_status parse_numa(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    char known[64] = "";
    for (ridge_numa policy = 0; policy < RIDGE_NUMA_END; policy++) {
        *(ridge_numa *)field = policy;
        if (strcasecmp(text, ridge_numa_name(policy)) == 0)
            return RIDGE_OK;
        ridge_list_append(known, sizeof known, ridge_numa_name(policy));
    }
    return ridge_fail(err, RIDGE_INVALID, "%s takes one of %s, not '%s'", spec->name, known, text);
}

static ridge_status parse_pooling(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    for (ridge_chunk_pooling pooling = 0; pooling < RIDGE_CHUNKS_END; pooling++) {
        *(ridge_chunk_pooling *)field = pooling;
        if (strcasecmp(text, ridge_chunk_pooling_name(pooling)) == 0)
            return RIDGE_OK;
    }
    return ridge_fail(err, RIDGE_INVALID, "%s takes mean, max or vote, not '%s'", spec->name, text);
}

static ridge_status add_size(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    size_list *list = field;
    return parse_size(&list->items[list->count++], spec, text, err);
}

static ridge_status add_share(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    real_list *list = field;
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0 && value < 1))
        return ridge_fail(err, RIDGE_INVALID, "%s takes a number between 0 and 1, such as 0.99; not '%s'",
                          spec->name, text);
    list->items[list->count++] = value;
    return RIDGE_OK;
}

static ridge_status add_recipe(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    recipe_list *list = field;
    return ridge_recipe_parse_with(&list->items[list->count++], options_of(field, spec)->registry, text, err);
}

static ridge_status add_shape(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    gemm_shape_list *list = field;
    size_t *sizes = list->items[list->count++];
    char copy[64], *rest = copy;
    bool valid = (size_t)snprintf(copy, sizeof copy, "%s", text) < sizeof copy;
    for (size_t i = 0; valid && i < 3; i++)
        valid = rest && parse_size(&sizes[i], spec, strsep(&rest, "x"), NULL) == RIDGE_OK;
    if (!valid || rest)
        return ridge_fail(err, RIDGE_INVALID,
                          "%s takes MxNxK, each from 1 to %zu, such as 1x4096x4096; not '%s'", spec->name,
                          spec->most, text);
    return RIDGE_OK;
}

static ridge_status add_isa(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    (void)spec;
    isa_list *list = field;
    ridge_isa *isa = &list->items[list->count++];
    ridge_cpu cpu;
    RIDGE_TRY(ridge_isa_parse(isa, text, err));
    return ridge_cpu_obtain(&cpu, NULL, *isa, err);
}

static ridge_status add_kernels(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    kernel_list *list = field;
    kernel_set *set = &list->items[list->count++];
    char copy[1024];
    snprintf(copy, sizeof copy, "%s", text);
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, "+");
        const ridge_variant *variant = ridge_registry_variant_find(options_of(field, spec)->registry, name);
        if (!variant)
            return ridge_fail(err, RIDGE_NOT_FOUND,
                              "no kernel variant is named '%s'; see 'ridge kernels list'", name);
        if (set->count == OPTION_MAX_KERNELS)
            return ridge_fail(err, RIDGE_INVALID, "%s joins at most %d variants", spec->name,
                              OPTION_MAX_KERNELS);
        set->names[set->count++] = variant->name;
    }
    return RIDGE_OK;
}

static ridge_status add_plugin(void *field, const option_spec *spec, const char *text, ridge_error *err)
{
    plugin_list *list = field;
    if (list->count == OPTION_MAX_PLUGINS)
        return ridge_fail(err, RIDGE_INVALID, "more than %d %s options", OPTION_MAX_PLUGINS, spec->name);
    return parse_text(&list->items[list->count++].given, spec, text, err);
}

#define AT(field) offsetof(run_options, field)

static const option_spec specs[] = {
    {OPT_QUANT, "-q", "--quant", "RECIPE", "BASE[+PART=FORMAT]..., such as q4_k_m or int8+emb=int4",
     add_recipe, AT(recipes), 0, 0},
    {OPT_CALIBRATE, "", "--calibrate", "FILE",
     "sample text, by which to quantize to 2 to 6 bits with less error", parse_text, AT(calibrate), 1, 0},
    {OPT_CALIBRATE, "", "--calibrate-tokens", "N", "the most of it to use (default 16384)", parse_size,
     AT(calibrate_tokens), 16, 1 << 24},
    {OPT_N_PROMPT, "-p", "--n-prompt", "N", "prompt tokens, or an encoder's sequence length; 0 skips prefill",
     add_size, AT(n_prompt), 0, MAX_TOKENS},
    {OPT_N_GEN, "-n", "--n-gen", "N", "tokens to generate", add_size, AT(n_gen), 0, MAX_TOKENS},
    {OPT_N_DEPTH, "-d", "--n-depth", "N", "tokens in the cache before timing starts", add_size, AT(n_depth),
     0, MAX_TOKENS},
    {OPT_BATCH, "", "--batch", "N", "sequences a step", add_size, AT(batch), 1, 4096},
    {OPT_WORKERS, "", "--workers", "N", "an encoder's workers, each with -t threads of its own (default 1)",
     add_size, AT(workers), 1, RIDGE_MAX_THREADS},
    {OPT_CHUNK, "", "--chunk", "N", "cut an encoder's inputs into sequences of N tokens; 0 does not",
     add_size, AT(chunks), 0, MAX_TOKENS},
    {OPT_CHUNK, "", "--overlap", "K", "tokens that a chunk shares with the one before (default 0)",
     parse_size, AT(overlap), 0, MAX_TOKENS},
    {OPT_CHUNK, "", "--pool", "HOW", "join an input's chunks by mean (the default), max or vote",
     parse_pooling, AT(pooling), 0, 0},
    {OPT_PAIRS, "", "--pairs", NULL, "each line is two texts with a tab between, for a cross-encoder", NULL,
     AT(pairs), 0, 0},
    {OPT_EXITS, "", "--cascade", NULL, "let easy inputs leave early, by the exits from 'ridge fit'", NULL,
     AT(cascade), 0, 0},
    {OPT_AGREEMENT, "", "--agreement", "SHARE",
     "of a cascade with the full model (default: 0.99, or as fitted)", add_share, AT(agreements), 0, 0},
    {OPT_EXITS, "", "--confidence", "SCORE", "instead, leave at the first exit whose top score is above this",
     add_share, AT(confidences), 0, 0},
    {OPT_NO_EXITS, "", "--no-exits", NULL, "fit a head alone", NULL, AT(no_exits), 0, 0},
    {OPT_REPETITIONS, "-r", "--repetitions", "N", "samples of each figure", parse_size, AT(repetitions), 1,
     10000},
    {OPT_THREADS, "-t", "--threads", "N", "threads (default: the physical performance cores allowed)",
     add_size, AT(threads), 1, RIDGE_MAX_THREADS},
    {OPT_ISA, "", "--isa", "NAME", "the most to use: scalar, avx2, avxvnni, avx512, avx512vnni, amx or neon",
     add_isa, AT(isas), 0, 0},
    {OPT_KERNEL, "", "--kernel", "NAME", "force a variant wherever it fits; A+B forces both", add_kernels,
     AT(kernels), 0, 0},
    {OPT_NUMA, "", "--numa", "POLICY", "bind, interleave, shard (the default on several nodes) or none",
     parse_numa, AT(numa), 0, 0},
    {OPT_OPS, "", "--ops", NULL, "also time each operation, against its roofline", NULL, AT(ops), 0, 0},
    {OPT_PLUGIN, "", "--plugin", "FILE.so", "add a plug-in's variants and formats; may be repeated",
     add_plugin, AT(plugins), 1, 0},
    {OPT_PLUGIN, "", "--check-timeout", "SECONDS",
     "a plug-in has hung if one case takes this long (default 15)", parse_size, AT(check_timeout), 1, 86400},
    {OPT_SEED, "", "--seed", "N", "of sampling, and random tokens, weights and inputs (default 0)",
     parse_size, AT(seed), 0, INT64_MAX},
    {OPT_DATA, "", "--task", "NAME",
     "such as wikitext2, sst2, afrisenti or stsb; with --data, such as classify", parse_text, AT(task), 1, 0},
    {OPT_DATA, "", "--data", "FILE", "your own data for the task", parse_text, AT(data), 1, 0},
    {OPT_DATA, "", "--text-column", "NAME", "of --data: a name in its header, or a number from 1", parse_text,
     AT(text_column), 1, 0},
    {OPT_DATA, "", "--label-column", "NAME", "likewise", parse_text, AT(label_column), 1, 0},
    {OPT_DATA, "", "--pair-column", "NAME", "likewise, for the second text of a pair", parse_text,
     AT(pair_column), 1, 0},
    {OPT_DATA, "", "--group-by", "NAME", "likewise: also score the rows of each value in this column",
     parse_text, AT(group_by), 1, 0},
    {OPT_SCORING, "", "--choice-columns", "NAME,...", "likewise, for the task choice", parse_text,
     AT(choice_columns), 1, 0},
    {OPT_DATA, "", "--no-header", NULL, "the first row of --data is data", NULL, AT(no_header), 0, 0},
    {OPT_DATA, "", "--encoding", "NAME", "of --data, if it is not UTF-8 and has no byte order mark",
     parse_text, AT(encoding), 1, 0},
    {OPT_SCORING, "", "--protocol", "NAME",
     "of perplexity: llama.cpp (the default), or strided as at Hugging Face", parse_text, AT(protocol), 1, 0},
    {OPT_SCORING, "", "--window", "N", "tokens in a chunk (default 512), or in a strided window (1024)",
     parse_size, AT(window), 4, MAX_TOKENS},
    {OPT_SCORING, "", "--stride", "N", "tokens from one strided window to the next (default: half of one)",
     parse_size, AT(stride), 1, MAX_TOKENS},
    {OPT_SCORING, "", "--template", "TEXT",
     "a decoder's prompt for each item, such as 'Review: {text}\\nIt was'", parse_text, AT(prompt_template),
     1, 0},
    {OPT_SCORING, "", "--label-words", "LABEL=WORD,...",
     "what a decoder says for each label (default: its name)", parse_text, AT(label_words), 1, 0},
    {OPT_DATA, "", "--split", "NAME", "of a named data set, such as train (default: the one for testing)",
     parse_text, AT(split), 1, 0},
    {OPT_DATA, "", "--subset", "GROUP,...", "only the rows of these languages, or groups of --group-by",
     parse_text, AT(subset), 1, 0},
    {OPT_DATA, "", "--sample", "N", "only N items or chunks, drawn by --seed from all groups and labels",
     parse_size, AT(sample), 1, UINT32_MAX},
    {OPT_DATA, "", "--limit", "N", "only the first N items or chunks", parse_size, AT(limit), 1, UINT32_MAX},
    {OPT_FLIPPED, "", "--flipped", "FILE", "write the inputs whose decisions flipped, as JSON Lines or .csv",
     parse_text, AT(flipped), 1, 0},
    {OPT_DATA, "", "--data-dir", "DIR", "look here for data sets before downloading (or RIDGE_DATA_DIR)",
     parse_text, AT(data_dir), 1, 0},
    {OPT_SCORING, "", "--reference", "MODEL[@RECIPE]", "measure deltas against this (default: MODEL@f32)",
     parse_text, AT(reference), 1, 0},
    {OPT_SCORING, "", "--reference-first", NULL, "run the reference alone, as is done when memory is short",
     NULL, AT(reference_first), 0, 0},
    {OPT_SENSITIVITY, "", "--sensitivity", NULL,
     "rank the tensors by the harm that quantizing each alone does", NULL, AT(sensitivity), 0, 0},
    {OPT_PROMPT, "", "--prompt", "TEXT", "the input", parse_text, AT(prompt), 0, 0},
    {OPT_FILE, "", "--file", "FILE", "read the input from a UTF-8 file; - is standard input", parse_text,
     AT(file), 1, 0},
    {OPT_CHAT, "", "--chat", NULL, "put the input in the model's chat format, as a user's message", NULL,
     AT(chat), 0, 0},
    {OPT_CHAT, "", "--system", "TEXT", "the system message (default: the model's own)", parse_text,
     AT(system), 0, 0},
    {OPT_GENERATE, "", "--temperature", "T", "0 is greedy (the default, or 1 with --top-k or --top-p)",
     parse_real, AT(temperature), 0, 1000},
    {OPT_GENERATE, "", "--top-k", "K", "sample from the K likeliest tokens; 0 is all", parse_size, AT(top_k),
     0, INT32_MAX},
    {OPT_GENERATE, "", "--top-p", "P", "sample from the fewest tokens that have probability P", parse_real,
     AT(top_p), 0, 1},
    {OPT_GENERATE, "", "--draft", "MODEL[@RECIPE]",
     "speculate with another model, this one @RECIPE, or ngram", parse_text, AT(draft), 1, 0},
    {OPT_GENERATE, "", "--draft-tokens", "N", "the most guesses in a step (default 3)", parse_size,
     AT(draft_tokens), 1, RIDGE_MAX_DRAFT_TOKENS},
    {OPT_CONTEXT, "-c", "--context", "N", "the most tokens in a sequence, generated ones included",
     parse_size, AT(context), 1, MAX_TOKENS},
    {OPT_PREFIX, "", "--shared-prefix", "N", "a batch's prompts start with the same N tokens, computed once",
     parse_size, AT(shared_prefix), 0, MAX_TOKENS},
    {OPT_REUSE, "", "--reuse-exact", "MB", "keep this much of an encoder's answers, for inputs that repeat",
     parse_size, AT(reuse_exact), 1, 1000000},
    {OPT_REUSE, "", "--reuse-similar", "MB",
     "likewise, for inputs that are much alike; it may change answers", parse_size, AT(reuse_similar), 1,
     1000000},
    {OPT_REUSE, "", "--similarity", "SHARE", "how alike: about the share of tokens in common (default 0.95)",
     parse_real, AT(similarity), 0, 1},
    {OPT_SEARCH, "", "--max-drop", "X",
     "the most quality to give up: in the score's units, or a share of perplexity", parse_real, AT(max_drop),
     0, 1000},
    {OPT_SEARCH, "", "--metric", "NAME", "the score to keep, such as accuracy (default: the task's first)",
     parse_text, AT(metric), 1, 0},
    {OPT_SEARCH, "", "--budget", "SECONDS", "the time to plan for (default 300)", parse_real, AT(budget), 0,
     10000000},
    {OPT_QUICK, "", "--quick", NULL, "check fewer combinations of shapes and values, for emulators", NULL,
     AT(quick), 0, 0},
    {OPT_LINES, "", "--lines", NULL, "take each line on its own", NULL, AT(lines), 0, 0},
    {OPT_OUTPUT, "-o", "--output", "FILE", "where to write; - is standard output", parse_text, AT(output), 1,
     0},
    {OPT_MODEL, "", "--model", "MODEL", "take the shapes from a model; compare also runs it", parse_text,
     AT(model), 1, 0},
    {OPT_SHAPE, "", "--shape", "MxNxK", "a GEMM of M tokens, N outputs and K inputs", add_shape, AT(shapes),
     1, MAX_TOKENS},
    {OPT_COLD, "", "--cold", NULL, "read weights from DRAM, not from the cache", NULL, AT(cold), 0, 0},
    {OPT_ROUNDING, "", "--any-rounding", NULL, "let tune choose variants that change a result's bits", NULL,
     AT(any_rounding), 0, 0},
    {OPT_TUNING, "", "--no-tuning", NULL, "ignore what 'ridge kernels tune' saved", NULL, AT(no_tuning), 0,
     0},
    {OPT_CACHE, "", "--no-cache", NULL, "neither read nor write the cache of converted weights", NULL,
     AT(no_cache), 0, 0},
    {OPT_FILTER, "", "--filter", "REGEX", "only the variants whose names match", parse_text, AT(filter), 0,
     0},
    {OPT_LIMITS, "", "--threshold", "PERCENT",
     "the least change that counts (default: 5 if timed, otherwise 1)", parse_percentage, AT(threshold), 0,
     0},
    {OPT_LIMITS, "", "--noise", "PERCENT", "how much a timed figure varies from run to run (default 3)",
     parse_percentage, AT(noise), 0, 0},
    {OPT_RESULT, "", "--json", "FILE", "also write the result as JSON; - replaces the table", parse_text,
     AT(json), 1, 0},
    {OPT_RESULT, "", "--csv", "FILE", "also write its rows as CSV; - replaces the table", parse_text, AT(csv),
     1, 0},
};

static bool is_list(const option_spec *spec)
{
    return spec->value && spec->parse != parse_text && spec->parse != parse_size &&
           spec->parse != add_plugin && spec->parse != parse_percentage && spec->parse != parse_numa &&
           spec->parse != parse_pooling && spec->parse != parse_real;
}

/* Finds the option that an argument names, and any value joined to it: --name=VALUE or -xVALUE. */
static const option_spec *find_spec(const char **joined, const char *arg)
{
    size_t length = strcspn(arg, "=");
    for (const option_spec *spec = specs; spec < specs + RIDGE_COUNT(specs); spec++) {
        if (strlen(spec->name) == length && strncmp(arg, spec->name, length) == 0) {
            *joined = arg[length] ? arg + length + 1 : NULL;
            return spec;
        }
        if (*spec->letter && strncmp(arg, spec->letter, 2) == 0) {
            *joined = arg[2] ? arg + 2 : NULL;
            return spec;
        }
    }
    return NULL;
}

typedef struct {
    run_options *options;
    const cli_command *command;
    size_t values[RIDGE_COUNT(specs)]; /* how many each option has had */
    bool plugins;                      /* this pass takes their options, and no others */
} parser;

static ridge_status take_value(parser *p, const option_spec *spec, const char *text, ridge_error *err)
{
    if (p->plugins != (spec->flag == OPT_PLUGIN))
        return RIDGE_OK;
    size_t most = p->command->lists & spec->flag && is_list(spec) ? OPTION_MAX_ITEMS : 1;
    if (++p->values[spec - specs] > most && spec->parse != add_plugin)
        return ridge_fail(err, RIDGE_INVALID, "'ridge %s' takes %s%zu value%s for %s", p->command->name,
                          most > 1 ? "at most " : "", most, most > 1 ? "s" : "", spec->name);
    return spec->parse((char *)p->options + spec->offset, spec, text, err);
}

static ridge_status take_list(parser *p, const option_spec *spec, const char *text, ridge_error *err)
{
    char *copy = strdup(text);
    ridge_status status = copy ? RIDGE_OK : ridge_out_of_memory(err);
    for (char *rest = copy; rest && status == RIDGE_OK;)
        status = take_value(p, spec, strsep(&rest, ","), err);
    free(copy);
    return status;
}

/* Takes the option at argv[*at], and moves *at on to its value if that is the next argument. */
static ridge_status take_option(parser *p, int *at, int argc, char **argv, ridge_error *err)
{
    char *arg = argv[*at];
    const char *command = p->command->name;
    if (p->command->options & OPT_BENCHMARK && strncmp(arg, "--benchmark_", strlen("--benchmark_")) == 0) {
        p->options->given |= OPT_BENCHMARK;
        if (p->options->benchmark.count == OPTION_MAX_ITEMS)
            return ridge_fail(err, RIDGE_INVALID, "more than %d --benchmark_ options", OPTION_MAX_ITEMS);
        if (!p->plugins)
            p->options->benchmark.items[p->options->benchmark.count++] = arg;
        return RIDGE_OK;
    }
    const char *value = NULL;
    const option_spec *spec = find_spec(&value, arg);
    if (!spec || !(p->command->options & spec->flag))
        return ridge_fail(err, RIDGE_INVALID, "'ridge %s' has no option %s; see 'ridge %s --help'", command,
                          arg, command);
    p->options->given |= spec->flag;
    if (!spec->value) {
        *(bool *)((char *)p->options + spec->offset) = true;
        return value ? ridge_fail(err, RIDGE_INVALID, "%s takes no value", spec->name) : RIDGE_OK;
    }
    if (!value && *at + 1 == argc)
        return ridge_fail(err, RIDGE_INVALID, "%s needs a value: %s %s", arg, arg, spec->value);
    value = value ? value : argv[++*at];
    return is_list(spec) ? take_list(p, spec, value, err) : take_value(p, spec, value, err);
}

static ridge_status take_word(parser *p, const char *word, ridge_error *err)
{
    if (p->command->subcommands && !p->options->subcommand)
        p->options->subcommand = word;
    else if (p->command->takes_model && !p->options->model)
        p->options->model = p->options->models[p->options->n_models++] = word;
    else if (p->command->takes_more_models && p->options->n_models == OPTION_MAX_MODELS)
        return ridge_fail(err, RIDGE_INVALID, "'ridge %s' takes at most %d models", p->command->name,
                          OPTION_MAX_MODELS);
    else if (p->command->takes_more_models)
        p->options->models[p->options->n_models++] = word;
    else if (p->command->takes_variants && !p->options->variants[1])
        p->options->variants[p->options->variants[0] != NULL] = word;
    else if (p->command->takes_results && !p->options->results[1])
        p->options->results[p->options->results[0] != NULL] = word;
    else
        return ridge_fail(err, RIDGE_INVALID, "unexpected argument '%s'; see 'ridge %s --help'", word,
                          p->command->name);
    return RIDGE_OK;
}

static ridge_status check_words(const run_options *options, const cli_command *command, ridge_error *err)
{
    if (command->takes_model && !options->model)
        return ridge_fail(err, RIDGE_INVALID, "no model named; usage: ridge %s %s", command->name,
                          command->usage);
    if (command->takes_results && !options->results[1])
        return ridge_fail(err, RIDGE_INVALID, "two result files are needed; usage: ridge %s %s",
                          command->name, command->usage);
    if (!command->subcommands)
        return RIDGE_OK;
    char known[256] = "";
    for (const char *const *word = command->subcommands; *word; word++) {
        if (options->subcommand && strcmp(options->subcommand, *word) == 0)
            return RIDGE_OK;
        ridge_list_append(known, sizeof known, *word);
    }
    return ridge_fail(err, RIDGE_INVALID, "'ridge %s' must be followed by one of: %s", command->name, known);
}

static ridge_status take_all(parser *p, int argc, char **argv, ridge_error *err)
{
    bool only_words = false;
    for (int i = 0; i < argc; i++) {
        if (only_words || argv[i][0] != '-' || !argv[i][1]) {
            if (!p->plugins)
                RIDGE_TRY(take_word(p, argv[i], err));
        } else if (strcmp(argv[i], "--") == 0) {
            only_words = true;
        } else if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            p->options->help = true;
            return RIDGE_OK;
        } else {
            RIDGE_TRY(take_option(p, &i, argc, argv, err));
        }
    }
    return RIDGE_OK;
}

/* Plug-ins come first, wherever they stand, since other options name what they add. */
ridge_status options_parse(run_options *out, const cli_command *command, int argc, char **argv,
                           ridge_error *err)
{
    memset(out, 0, sizeof *out);
    RIDGE_TRY(take_all(&(parser){.options = out, .command = command, .plugins = true}, argc, argv, err));
    if (out->help)
        return RIDGE_OK;
    RIDGE_TRY(plugins_load(out, err));
    RIDGE_TRY(take_all(&(parser){.options = out, .command = command}, argc, argv, err));
    return check_words(out, command, err);
}

const char *options_name(uint64_t flags)
{
    for (const option_spec *spec = specs; spec < specs + RIDGE_COUNT(specs); spec++)
        if (spec->flag & flags)
            return spec->name;
    return "--benchmark_*";
}

ridge_status options_refuse(const run_options *options, uint64_t flags, const char *what, ridge_error *err)
{
    if (options->given & flags)
        return ridge_fail(err, RIDGE_INVALID, "%s does not go with %s", options_name(options->given & flags),
                          what);
    return RIDGE_OK;
}

void options_print_help(FILE *stream, const cli_command *command)
{
    fprintf(stream, "Usage: ridge %s %s\n\n%s\nOptions:\n", command->name, command->usage,
            command->description);
    for (const option_spec *spec = specs; spec < specs + RIDGE_COUNT(specs); spec++) {
        if (!(command->options & spec->flag))
            continue;
        char names[64];
        snprintf(names, sizeof names, "%2s%s %s %s%s", spec->letter, *spec->letter ? "," : " ", spec->name,
                 spec->value ? spec->value : "", command->lists & spec->flag && is_list(spec) ? ",..." : "");
        fprintf(stream, "  %-31s %s\n", names, spec->help);
    }
    if (command->options & OPT_BENCHMARK)
        fprintf(stream, "  %-31s %s\n", "    --benchmark_*", "passed to Google Benchmark");
    fprintf(stream, "  %-31s %s\n\nExamples:\n%s", "-h, --help", "show this help", command->examples);
}
