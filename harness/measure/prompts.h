/* Prompts of real text for a benchmark: passages of a text, or with --chat its lines as messages. */
#ifndef RIDGE_MEASURE_PROMPTS_H
#define RIDGE_MEASURE_PROMPTS_H

#include "harness/measure/input.h"
#include "harness/measure/job.h"

typedef struct {
    int32_t *ids;
    size_t count, capacity;
    size_t *ends; /* of each message in ids; NULL for passages */
    size_t n_messages, ends_capacity;
    int32_t first_special; /* starts each passage, unless it is -1 */
} prompt_set;

/* Reads an open input, or WikiText-2 if input is NULL, and sets "data", "data_sha256" and "credit" in the
 * record. A message of more than most tokens is refused. Release the set even on failure. */
ridge_status prompts_read(prompt_set *out, json_t *record, text_input *input,
                          const ridge_tokenizer *tokenizer, size_t most, const run_job *job,
                          ridge_error *err);
void prompts_release(prompt_set *set);

/* The length of the longest prompt, where passages of wanted tokens are asked for. */
size_t prompts_longest(const prompt_set *set, size_t wanted);

/* How many prompts there are that do not overlap. */
size_t prompts_distinct(const prompt_set *set, size_t wanted);

/* Writes one of total prompts, which are spread evenly over the text, and returns its length. */
size_t prompts_take(int32_t *out, const prompt_set *set, size_t wanted, size_t index, size_t total);

#endif
