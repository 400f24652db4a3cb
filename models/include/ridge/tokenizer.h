/* Text to token ids and back, as the `tokenizers` library does it. */
#ifndef RIDGE_TOKENIZER_H
#define RIDGE_TOKENIZER_H

#include <ridge/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Read-only once loaded: any number of threads may share one. */
typedef struct ridge_tokenizer ridge_tokenizer;

/* Reads the folder's tokenizer.json, or else its vocab.txt, and the settings files beside it. */
ridge_status ridge_tokenizer_load(ridge_tokenizer **out, const char *folder, ridge_error *err);
void ridge_tokenizer_free(ridge_tokenizer *tokenizer);

/* Start from a zeroed struct. Encoding replaces the contents and reuses the memory. */
typedef struct {
    int32_t *ids;
    /* The bytes [begin, end) of the text that each token came from; empty for a token that a template adds.
     */
    struct ridge_token_span {
        size_t begin, end;
    } * spans;
    size_t count, capacity;
} ridge_tokens;

void ridge_tokens_release(ridge_tokens *tokens);

/* Encodes length bytes of UTF-8, never truncating. Other bytes are refused, with their offset. */
ridge_status ridge_tokenize(ridge_tokens *out, const ridge_tokenizer *tokenizer, const char *text,
                            size_t length, bool add_special, ridge_error *err);

/* The tokens [begin, end) of a text that was encoded without add_special. */
typedef struct {
    const ridge_tokens *tokens;
    size_t begin, end;
} ridge_token_slice;

/* How many tokens the template adds to one text (count is 1) or to a pair (2). */
size_t ridge_tokenizer_special_count(const ridge_tokenizer *tokenizer, size_t count);

/* Puts the template's special tokens round one slice, such as a chunk of a long text, or round a pair. Spans
 * stay those of each slice's own text. types, unless NULL, receives a type id for each token of out: as many
 * as the slices hold, plus the special count. out must not be a slice's tokens. */
ridge_status ridge_tokens_wrap(ridge_tokens *out, int32_t *types, const ridge_tokenizer *tokenizer,
                               const ridge_token_slice *slices, size_t count, ridge_error *err);

/* The bytes that a token adds to decoded text, borrowed; they may be part of a character. NULL for an id that
 * the vocabulary does not have. */
const char *ridge_token_bytes(const ridge_tokenizer *tokenizer, int32_t id, size_t *length);

/* The same for the first token of a text, which lacks the space that SentencePiece and WordPiece put before
 * a word. Not for a continuation of a prompt. */
const char *ridge_token_opening_bytes(const ridge_tokenizer *tokenizer, int32_t id, size_t *length);

/* A token as the vocabulary spells it, such as "<s>": borrowed, with no NUL after it. NULL for no token. */
const char *ridge_token_name(const ridge_tokenizer *tokenizer, int32_t id, size_t *length);

/* The id of the token that the vocabulary spells so, or -1. */
int32_t ridge_token_find(const ridge_tokenizer *tokenizer, const char *name);

bool ridge_token_is_special(const ridge_tokenizer *tokenizer, int32_t id);

/* Whether the token carries on the word before it, as WordPiece's "##ing" does. */
bool ridge_token_continues_word(const ridge_tokenizer *tokenizer, int32_t id);

typedef struct {
    size_t first, end;            /* its tokens, [first, end) */
    struct ridge_token_span span; /* with no white space at either end */
} ridge_word;

/* Moves to the next word among the tokens of a text, for any kind of vocabulary; false after the last. Start
 * from a zeroed struct. White space and a template's tokens are in no word, and punctuation is a word of its
 * own unless one token holds both. */
bool ridge_next_word(ridge_word *word, const ridge_tokenizer *tokenizer, const ridge_tokens *tokens,
                     const char *text);

/* The token that add_special puts before the text, or -1 if there is none. */
int32_t ridge_tokenizer_first_special(const ridge_tokenizer *tokenizer);

/* The tokens that the model's files name bos_token and eos_token, or -1. add_special need not add them. */
int32_t ridge_tokenizer_bos(const ridge_tokenizer *tokenizer);
int32_t ridge_tokenizer_eos(const ridge_tokenizer *tokenizer);

/* The Jinja source of the model's chat template, borrowed, or NULL if it has none. */
const char *ridge_tokenizer_chat_template(const ridge_tokenizer *tokenizer);

/* One more than the largest id. */
size_t ridge_tokenizer_size(const ridge_tokenizer *tokenizer);

#endif
