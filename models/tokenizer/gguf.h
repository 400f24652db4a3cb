/* Tokenizers inside GGUF files, both ways. */
#ifndef RIDGE_TOKENIZER_GGUF_H
#define RIDGE_TOKENIZER_GGUF_H

#include "models/io/gguf_write.h"

#include <ridge/tokenizer.h>

/* Makes a tokenizer of the file's tokenizer.* keys. It borrows nothing, so the file may be closed.
 * RIDGE_NOT_FOUND if the file has no vocabulary. */
ridge_status ridge_tokenizer_from_gguf(ridge_tokenizer **out, const ridge_gguf *gguf, ridge_error *err);

/* Puts the tokenizer of a folder, as ridge_tokenizer_load() reads it, under the tokenizer.* keys: all of
 * them but token_type_count, which belongs to the model. A NULL folder puts the vocabulary "none".
 *
 * The list of tokens is padded to vocab_size, the rows of the embedding. bos and eos are the config's ids, or
 * -1: they stand in where the tokenizer's own files name none.
 *
 * *portable says whether llama.cpp can run the tokenizer. If not, it finds the vocabulary "none", and takes
 * the size from the key ARCHITECTURE.vocab_size. We get the exact pipeline back either way. */
ridge_status ridge_tokenizer_to_gguf(ridge_gguf_header *header, bool *portable, const char *folder,
                                     size_t vocab_size, int32_t bos, int32_t eos, ridge_error *err);

#endif
