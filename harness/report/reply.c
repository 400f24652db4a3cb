#include "harness/report/reply.h"

#include "harness/report/result.h"
#include "harness/report/terminal.h"

#include <stdlib.h>
#include <string.h>

ridge_status reply_add(reply *answer, const ridge_tokenizer *tokenizer, int32_t token, ridge_error *err)
{
    ridge_bytes *text = &answer->text;
    size_t length, before = text->length;
    const char *bytes = answer->opens_text && !answer->n_tokens
                            ? ridge_token_opening_bytes(tokenizer, token, &length)
                            : ridge_token_bytes(tokenizer, token, &length);
    answer->n_tokens++;
    if (!bytes || ridge_token_is_special(tokenizer, token))
        return RIDGE_OK;
    RIDGE_TRY(ridge_bytes_append(text, bytes, length, err));
    if (!answer->stop_text)
        return RIDGE_OK;

    size_t stop_length = strlen(answer->stop_text), from = before - ridge_min(before, stop_length);
    const char *stop = memmem(text->data + from, text->length - from, answer->stop_text, stop_length);
    if (stop) {
        text->length = (size_t)(stop - text->data);
        answer->finish = "stop";
    }
    return RIDGE_OK;
}

/* The length of the longest end of the text that the stop text starts with. */
static size_t undecided(const reply *answer)
{
    const ridge_bytes *text = &answer->text;
    size_t length =
        answer->stop_text && !answer->finish ? ridge_min(strlen(answer->stop_text), text->length) : 0;
    while (length && memcmp(text->data + text->length - length, answer->stop_text, length) != 0)
        length--;
    return length;
}

void reply_stream(text_stream *out, reply *answer)
{
    size_t end = answer->text.length - undecided(answer);
    if (end > answer->streamed)
        text_stream_write(out, answer->text.data + answer->streamed, end - answer->streamed);
    answer->streamed = end;
    if (answer->finish)
        text_stream_finish(out);
}

ridge_status reply_write_json(FILE *stream, reply *answer, ridge_error *err)
{
    char *characters = NULL;
    size_t length = 0;
    text_stream text = {.stream = open_memstream(&characters, &length)};
    if (!text.stream)
        return ridge_out_of_memory(err);
    reply_stream(&text, answer);
    bool failed = ferror(text.stream);
    if (fclose(text.stream) != 0 || failed) {
        free(characters);
        return ridge_out_of_memory(err);
    }

    json_t *object = json_pack("{s s%}", "text", characters, length);
    result_set_count(object, "prompt_tokens", answer->n_prompt);
    result_set_count(object, "tokens", answer->n_tokens);
    result_set_text(object, "finish", answer->finish);
    char *line = json_dumps(object, 0);
    terminal_write_text(stream, line, strlen(line));
    fputc('\n', stream);
    free(line);
    json_decref(object);
    free(characters);
    return RIDGE_OK;
}
