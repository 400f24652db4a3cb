/* Text to token ids and back, as the `tokenizers` library does it. */
#ifndef RIDGE_TOKENIZER_H
#define RIDGE_TOKENIZER_H

#include <ridge/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Read-only once loaded: any number of threads may share one. */
typedef struct ridge_tokenizer ridge_tokenizer;

/* Reads the folder's tokenizer.json, or else its vocab.txt with tokenizer_config.json. */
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

/* The bytes that a token adds to decoded text, borrowed; they may be part of a character. NULL for an id that
 * the vocabulary does not have. */
const char *ridge_token_bytes(const ridge_tokenizer *tokenizer, int32_t id, size_t *length);

bool ridge_token_is_special(const ridge_tokenizer *tokenizer, int32_t id);

/* Whether the token carries on the word before it, as WordPiece's "##ing" does. */
bool ridge_token_continues_word(const ridge_tokenizer *tokenizer, int32_t id);

/* The token that add_special puts before the text, or -1 if there is none. */
int32_t ridge_tokenizer_first_special(const ridge_tokenizer *tokenizer);

/* One more than the largest id. */
size_t ridge_tokenizer_size(const ridge_tokenizer *tokenizer);

#endif
