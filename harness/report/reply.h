/* What a decoder has made of one prompt: streamed as text, or written whole as a line of JSON. */
#ifndef RIDGE_REPORT_REPLY_H
#define RIDGE_REPORT_REPLY_H

#include "harness/report/text_stream.h"
#include "models/tokenizer/text.h"

#include <ridge/tokenizer.h>

/* Set the first group of fields, and zero the rest. The caller frees text.data. */
typedef struct {
    const char *stop_text; /* ends the reply, and is left out of it; or NULL */
    bool opens_text;       /* as a chat's reply does; otherwise it continues the prompt */
    size_t n_prompt;

    ridge_bytes text;
    size_t n_tokens;
    size_t streamed;    /* bytes of the text */
    const char *finish; /* why it ended; NULL until then */
} reply;

/* Special tokens add no text. Sets finish to "stop" if the token completes the stop text. */
ridge_status reply_add(reply *answer, const ridge_tokenizer *tokenizer, int32_t token, ridge_error *err);

/* Writes what is new, but for an end that may yet turn out to be the stop text. */
void reply_stream(text_stream *out, reply *answer);

/* The reply must have ended. */
ridge_status reply_write_json(FILE *stream, reply *answer, ridge_error *err);

#endif
