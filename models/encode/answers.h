/* From an encoder's output rows to answers: scores and entities. */
#ifndef RIDGE_ENCODE_ANSWERS_H
#define RIDGE_ENCODE_ANSWERS_H

#include <ridge/model.h>

/* The index of the first of the largest values. */
size_t ridge_argmax(const float *values, size_t count);

/* Turns a row of label logits into scores, in place: by softmax, by a sigmoid each for a multi-label model or
 * one with a single label, and not at all for a regression. */
void ridge_label_scores(float *row, const ridge_model_info *info);

typedef struct {
    const char *type;  /* the label less its prefix; borrowed from the model's info */
    size_t begin, end; /* bytes of the text */
    float score;       /* the mean over its words */
} ridge_entity;

/* Groups a tagger's scores, [tokens, labels], into entities, and returns how many. out has room for one a
 * token.
 *
 * A word takes its first piece's label. B- opens an entity; I-, or a label with no prefix, carries on one of
 * the same type or else opens one; E- and L- also close it; S- and U- stand alone. */
size_t ridge_group_entities(ridge_entity *out, const float *scores, const ridge_tokens *tokens,
                            const char *text, const ridge_tokenizer *tokenizer, const ridge_model_info *info);

#endif
