#include "models/encode/answers.h"

#include <math.h>
#include <string.h>

size_t ridge_argmax(const float *values, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (values[i] > values[best])
            best = i;
    return best;
}

void ridge_label_scores(float *row, const ridge_model_info *info)
{
    size_t count = info->output_width;
    if (info->regression)
        return;
    if (info->multi_label || count == 1) {
        for (size_t i = 0; i < count; i++)
            row[i] = 1 / (1 + expf(-row[i]));
        return;
    }
    float most = row[ridge_argmax(row, count)];
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        row[i] = expf(row[i] - most);
        sum += row[i];
    }
    for (size_t i = 0; i < count; i++)
        row[i] = (float)(row[i] / sum);
}

typedef struct {
    const char *type; /* NULL outside any entity */
    bool opens, closes;
} tag;

static tag parse_tag(const char *label)
{
    if (strcmp(label, "O") == 0)
        return (tag){0};
    if (!*label || !strchr("BIELSU", *label) || label[1] != '-')
        return (tag){.type = label};
    return (tag){label + 2, strchr("BSU", *label) != NULL, strchr("ELSU", *label) != NULL};
}

size_t ridge_group_entities(ridge_entity *out, const float *scores, const ridge_tokens *tokens,
                            const char *text, const ridge_tokenizer *tokenizer, const ridge_model_info *info)
{
    size_t count = 0;
    float words = 0; /* of the last entity */
    tag previous = {0};
    for (ridge_word word = {0}; ridge_next_word(&word, tokenizer, tokens, text);) {
        const float *row = scores + word.first * info->output_width;
        size_t label = ridge_argmax(row, info->output_width);
        tag now = parse_tag(info->labels[label]);
        if (now.type &&
            (now.opens || previous.closes || !previous.type || strcmp(now.type, previous.type) != 0)) {
            out[count++] = (ridge_entity){.type = now.type, .begin = word.span.begin};
            words = 0;
        }
        if (now.type) {
            out[count - 1].score += (row[label] - out[count - 1].score) / ++words;
            out[count - 1].end = word.span.end;
        }
        previous = now;
    }
    return count;
}
