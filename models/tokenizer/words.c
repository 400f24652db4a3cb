/* Tokens into words, for taggers. WordPiece marks the pieces that continue a word. For other vocabularies the
 * text decides, by BERT's idea of a word: white space, punctuation and ideographs end one. */
#include "models/tokenizer/pipeline.h"

typedef struct ridge_token_span span;

static span trimmed(span whole, const char *text)
{
    ridge_piece piece = {.bytes = text, .length = whole.end};
    size_t begin = ridge_skip_spaces(&piece, whole.begin);
    return (span){begin, ridge_skip_spaces_back(&piece, whole.end, begin)};
}

static bool stands_alone(int32_t c)
{
    return ridge_is_punctuation(c) || ridge_is_ideograph(c);
}

static bool continues(const ridge_tokenizer *tokenizer, int32_t id, span word, span next, const char *text)
{
    if (tokenizer->marks_continuations)
        return ridge_token_continues_word(tokenizer, id);
    if (next.begin == next.end)
        return false;
    if (next.begin < word.end) /* the two share a character */
        return true;
    /* What a normalizer dropped, such as an accent that it composed, may lie between. */
    for (size_t at = word.end; at < next.begin;)
        if (ridge_is_space(ridge_utf8_next(text, &at)))
            return false;
    return !stands_alone(ridge_utf8_previous(text, &word.end)) &&
           !stands_alone(ridge_utf8_next(text, &next.begin));
}

/* Whether a token is just the space that belongs to the word after it. */
static bool opens_word(const ridge_tokenizer *tokenizer, const int32_t *ids)
{
    size_t length, next_length;
    const char *bytes = ridge_token_bytes(tokenizer, ids[0], &length);
    const char *next = ridge_token_bytes(tokenizer, ids[1], &next_length);
    return length == 1 && *bytes == ' ' && next_length > 0 && *next != ' ';
}

bool ridge_next_word(ridge_word *word, const ridge_tokenizer *tokenizer, const ridge_tokens *tokens,
                     const char *text)
{
    size_t at = word->end;
    span found = {0};
    while (at < tokens->count && found.begin == found.end)
        found = trimmed(tokens->spans[at++], text);
    if (found.begin == found.end)
        return false;
    size_t first = at - 1;
    if (first > word->end && opens_word(tokenizer, tokens->ids + first - 1))
        first--;
    for (; at < tokens->count; at++) {
        span next = trimmed(tokens->spans[at], text);
        if (!continues(tokenizer, tokens->ids[at], found, next, text))
            break;
        found.end = ridge_max(found.end, next.end);
    }
    *word = (ridge_word){first, at, found};
    return true;
}
