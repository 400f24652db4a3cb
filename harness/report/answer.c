#include "harness/report/answer.h"

#include "harness/report/result.h"
#include "harness/report/terminal.h"
#include "kernels/core/common.h"
#include "models/encode/answers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static json_t *describe_label(float *row, const ridge_model_info *info)
{
    json_t *answer = json_object();
    result_set_text(answer, "label", info->labels[ridge_argmax(row, info->output_width)]);
    /* A cross-encoder's score is often too near 0 or 1 to rank by. */
    if (info->output_width == 1 && !info->regression)
        result_set_number(answer, "logit", row[0]);
    ridge_label_scores(row, info);
    json_t *scores = json_object();
    json_t *likely = json_array();
    for (size_t i = 0; i < info->output_width; i++) {
        /* Labels that share a name must not share a key. */
        json_t *key = json_object_get(scores, info->labels[i]) ? json_sprintf("%s#%zu", info->labels[i], i)
                                                               : result_text(info->labels[i]);
        result_set_number(scores, json_string_value(key), row[i]);
        json_decref(key);
        if (row[i] > 0.5F)
            json_array_append_new(likely, result_text(info->labels[i]));
    }
    if (info->multi_label)
        json_object_set(answer, "labels", likely);
    json_decref(likely);
    json_object_set_new(answer, "scores", scores);
    return answer;
}

static size_t count_characters(const char *text, size_t bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += ((unsigned char)text[i] & 0xc0) != 0x80;
    return count;
}

/* NULL for want of memory. */
static json_t *describe_entities(const encoded_input *input, const ridge_tokenizer *tokenizer,
                                 const ridge_model_info *info)
{
    float *rows = input->answer->values;
    ridge_entity *entities = calloc(input->tokens->count + 1, sizeof *entities);
    if (!entities)
        return NULL;
    for (size_t i = 0; i < input->tokens->count; i++)
        ridge_label_scores(rows + i * info->output_width, info);
    size_t count = ridge_group_entities(entities, rows, input->tokens, input->text, tokenizer, info);

    json_t *list = json_array();
    size_t byte = 0, character = 0; /* where the last entity began */
    for (const ridge_entity *entity = entities; entity < entities + count; entity++) {
        json_t *out = json_object();
        result_set_text(out, "type", entity->type);
        json_object_set_new(out, "text",
                            json_stringn(input->text + entity->begin, entity->end - entity->begin));
        character += count_characters(input->text + byte, entity->begin - byte);
        byte = entity->begin;
        result_set_count(out, "start", character);
        result_set_count(out, "end", character + count_characters(input->text + byte, entity->end - byte));
        result_set_number(out, "score", entity->score);
        json_array_append_new(list, out);
    }
    free(entities);
    return json_pack("{so}", "entities", list);
}

static json_t *describe_embedding(const float *row, size_t width)
{
    json_t *list = json_array();
    for (size_t i = 0; i < width; i++)
        json_array_append_new(list, result_number(row[i]));
    return json_pack("{so}", "embedding", list);
}

ridge_status answer_write(FILE *stream, const encoded_input *input, const ridge_tokenizer *tokenizer,
                          const ridge_model_info *info, ridge_error *err)
{
    float *values = input->answer->values;
    for (size_t i = 0; i < input->answer->rows * info->output_width; i++)
        if (!isfinite(values[i]))
            return ridge_fail(err, RIDGE_INVALID, "the model's output is not finite");
    json_t *answer = info->kind == RIDGE_MODEL_CLASSIFIER ? describe_label(values, info)
                     : info->kind == RIDGE_MODEL_TAGGER   ? describe_entities(input, tokenizer, info)
                                                          : describe_embedding(values, info->output_width);
    if (!answer)
        return ridge_out_of_memory(err);
    if (input->options->chunk)
        result_set_count(answer, "chunks", input->answer->chunks);
    if (input->options->cascade)
        result_set_count(answer, "layers", input->answer->layers);
    if (input->answer->hit != RIDGE_HIT_NONE)
        result_set_text(answer, "reused", input->answer->hit == RIDGE_HIT_EXACT ? "exact" : "similar");
    /* Nine digits give a float back exactly. */
    char *line = json_dumps(answer, JSON_REAL_PRECISION(9));
    terminal_write_text(stream, line, strlen(line));
    fputc('\n', stream);
    free(line);
    json_decref(answer);
    return RIDGE_OK;
}
