/* A user's message, in the format that a chat model was trained on. */
#ifndef RIDGE_CHAT_H
#define RIDGE_CHAT_H

#include <ridge/tokenizer.h>

/* Read-only once opened: any number of threads may share one. */
typedef struct ridge_chat ridge_chat;

/* Recognizes the format from the tokenizer's chat template, which is never run: ChatML, Llama 2, Llama 3,
 * Mistral or Falcon. Any other, or none, is RIDGE_UNSUPPORTED. system is copied; NULL means the template's
 * default. The tokenizer must outlive the chat. */
ridge_status ridge_chat_open(ridge_chat **out, const ridge_tokenizer *tokenizer, const char *system,
                             ridge_error *err);
void ridge_chat_free(ridge_chat *chat);

/* The prompt to which the model's continuation is its reply: what Transformers' apply_chat_template() gives
 * with add_generation_prompt. As there, a special token that the message spells becomes that token. Spans are
 * within the formatted text. */
ridge_status ridge_chat_tokenize(ridge_tokens *out, const ridge_chat *chat, const char *message,
                                 size_t length, ridge_error *err);

/* What ends the model's turn besides its end-of-sequence tokens, or NULL. It is a token's name if
 * ridge_token_find() knows it, and otherwise text to watch for. */
const char *ridge_chat_end(const ridge_chat *chat);

#endif
