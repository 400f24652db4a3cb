/* The pre-tokenizers that only cut: Split, Digits, Punctuation, the Whitespace kinds and BertPreTokenizer.
 * Each sees its text as a row of segments, which match or do not, and has a rule for which of them to join.
 */
#include "models/tokenizer/components.h"
#include "models/tokenizer/regex.h"

#include <string.h>

typedef enum {
    REMOVED,
    ISOLATED,
    MERGED_WITH_PREVIOUS,
    MERGED_WITH_NEXT,
    CONTIGUOUS,
} behavior;

typedef struct {
    ridge_regex *regex;
    behavior behavior;
    bool invert;
} rule;

typedef struct {
    ridge_run *run;
    size_t stage;
    const ridge_piece *piece;
    const rule *rule;
    size_t begin, end; /* the segments that wait to be handed on */
    bool matched;      /* whether the last of them matched */
} cutter;

static inline ridge_status hand_on(cutter *cut)
{
    ridge_piece part = ridge_piece_slice(cut->piece, cut->begin, cut->end);
    cut->begin = cut->end;
    if (part.length == 0 || (cut->rule->behavior == REMOVED && cut->matched))
        return RIDGE_OK;
    return ridge_run_from(cut->run, cut->stage + 1, &part);
}

static inline ridge_status add_segment(cutter *cut, size_t end, bool matches)
{
    matches ^= cut->rule->invert;
    behavior how = cut->rule->behavior;
    bool joins = matches == cut->matched ? how == CONTIGUOUS
                                         : how == (matches ? MERGED_WITH_PREVIOUS : MERGED_WITH_NEXT);
    if (!joins)
        RIDGE_TRY(hand_on(cut));
    cut->end = end;
    cut->matched = matches;
    return RIDGE_OK;
}

static inline ridge_status add_match(cutter *cut, size_t begin, size_t end)
{
    if (begin > cut->end)
        RIDGE_TRY(add_segment(cut, begin, false));
    return add_segment(cut, end, true);
}

static inline ridge_status finish(cutter *cut)
{
    if (cut->end < cut->piece->length)
        RIDGE_TRY(add_segment(cut, cut->piece->length, false));
    return hand_on(cut);
}

static ridge_status cut_by_pattern(ridge_run *run, size_t stage, const ridge_piece *piece, const void *state)
{
    cutter cut = {.run = run, .stage = stage, .piece = piece, .rule = state};
    for (size_t from = 0; from < piece->length;) {
        ridge_match match;
        RIDGE_TRY(ridge_regex_find(&match, &run->regex, cut.rule->regex, piece, from, run->err));
        if (match.begin >= piece->length)
            break;
        /* An empty match does not count straight after another match. */
        if (match.end > cut.end || from == 0)
            RIDGE_TRY(add_match(&cut, match.begin, match.end));
        from = match.end;
        if (match.begin == match.end)
            ridge_utf8_next(piece->bytes, &from);
    }
    return finish(&cut);
}

/* Each character of the class is a match of its own. */
RIDGE_INLINE ridge_status cut_by_class(ridge_run *run, size_t stage, const ridge_piece *piece,
                                       const rule *how, bool (*in_class)(int32_t c))
{
    cutter cut = {.run = run, .stage = stage, .piece = piece, .rule = how};
    for (size_t at = 0; at < piece->length;) {
        size_t begin = at;
        if (in_class(ridge_utf8_next(piece->bytes, &at)))
            RIDGE_TRY(add_match(&cut, begin, at));
    }
    return finish(&cut);
}

static ridge_status cut_at_spaces(ridge_run *run, size_t stage, const ridge_piece *piece, const void *state)
{
    return cut_by_class(run, stage, piece, state, ridge_is_space);
}

static ridge_status cut_at_numbers(ridge_run *run, size_t stage, const ridge_piece *piece, const void *state)
{
    return cut_by_class(run, stage, piece, state, ridge_is_number);
}

static ridge_status cut_at_punctuation(ridge_run *run, size_t stage, const ridge_piece *piece,
                                       const void *state)
{
    return cut_by_class(run, stage, piece, state, ridge_is_punctuation);
}

static ridge_status cut_at_words(ridge_run *run, size_t stage, const ridge_piece *piece, const void *state)
{
    return cut_by_class(run, stage, piece, state, ridge_is_word);
}

static const rule plain_rules[] = {
    {.behavior = REMOVED},          {.behavior = ISOLATED},   {.behavior = MERGED_WITH_PREVIOUS},
    {.behavior = MERGED_WITH_NEXT}, {.behavior = CONTIGUOUS},
};

static ridge_status read_behavior(behavior *out, const json_t *options, ridge_error *err)
{
    static const char *const names[] = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext",
                                        "Contiguous"};
    ridge_piece name = {.bytes = names[ISOLATED]};
    RIDGE_TRY(ridge_option_text(&name, options, "behavior", err));
    for (*out = REMOVED; *out <= CONTIGUOUS; ++*out)
        if (strcmp(name.bytes, names[*out]) == 0)
            return RIDGE_OK;
    return ridge_fail(err, RIDGE_UNSUPPORTED, "the behavior %s is not supported", name.bytes);
}

static void release_rule(void *state)
{
    ridge_regex_free(((rule *)state)->regex);
}

static ridge_status add_pattern(ridge_tokenizer *tokenizer, ridge_piece pattern, bool literal, rule how,
                                ridge_error *err)
{
    rule *kept = ridge_tokenizer_state(tokenizer, sizeof *kept, release_rule);
    if (!kept)
        return ridge_out_of_memory(err);
    *kept = how;
    RIDGE_TRY(ridge_regex_compile(&kept->regex, pattern, literal, err));
    return ridge_add_pre_tokenizer(tokenizer, (ridge_pre_tokenizer){cut_by_pattern, kept}, err);
}

ridge_status ridge_add_pattern_split(ridge_tokenizer *tokenizer, const char *pattern, ridge_error *err)
{
    ridge_piece text = {.bytes = pattern, .length = strlen(pattern)};
    return add_pattern(tokenizer, text, false, plain_rules[ISOLATED], err);
}

ridge_status ridge_build_split(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    rule how = {0};
    RIDGE_TRY(read_behavior(&how.behavior, options, err));
    RIDGE_TRY(ridge_option_flag(&how.invert, options, "invert", err));
    ridge_piece text;
    bool literal;
    RIDGE_TRY(ridge_option_pattern(&text, &literal, options, err));
    return add_pattern(blueprint->tokenizer, text, literal, how, err);
}

ridge_status ridge_build_digits(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    bool individual = false;
    RIDGE_TRY(ridge_option_flag(&individual, options, "individual_digits", err));
    ridge_pre_tokenizer stage = {cut_at_numbers, &plain_rules[individual ? ISOLATED : CONTIGUOUS]};
    return ridge_add_pre_tokenizer(blueprint->tokenizer, stage, err);
}

ridge_status ridge_build_punctuation(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    behavior how;
    RIDGE_TRY(read_behavior(&how, options, err));
    ridge_pre_tokenizer stage = {cut_at_punctuation, &plain_rules[how]};
    return ridge_add_pre_tokenizer(blueprint->tokenizer, stage, err);
}

ridge_status ridge_build_whitespace_split(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    (void)options;
    ridge_pre_tokenizer stage = {cut_at_spaces, &plain_rules[REMOVED]};
    return ridge_add_pre_tokenizer(blueprint->tokenizer, stage, err);
}

/* The matches of \w+|[^\w\s]+ */
ridge_status ridge_build_whitespace(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    RIDGE_TRY(ridge_build_whitespace_split(blueprint, options, err));
    ridge_pre_tokenizer stage = {cut_at_words, &plain_rules[CONTIGUOUS]};
    return ridge_add_pre_tokenizer(blueprint->tokenizer, stage, err);
}

ridge_status ridge_build_bert_pre_tokenizer(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    RIDGE_TRY(ridge_build_whitespace_split(blueprint, options, err));
    return ridge_build_punctuation(blueprint, options, err);
}
