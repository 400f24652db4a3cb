#include "models/encode/answer_cache.h"

#include "kernels/core/common.h"
#include "models/encode/cache_store.h"
#include "models/weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A direction is a vector of this length in int16, so a squared distance is at most about 2^28. */
#define UNIT 8192
#define BLOCK 32 /* its components come in blocks, the last filled with zeros */
#define LOOKUP_ROWS 16

/* What the similarity cache knows of a text:
 *
 *   similarity(a, b) = 1 - |direction(a) - direction(b)|^2 / (variance(a) + variance(b))
 *
 * A plain cosine will not do: the longer a text, the nearer its mean is to that of the whole language, and
 * unrelated texts of 500 tokens reach 0.99. The variances shrink just as fast, so at any length this is about
 * the share of tokens that two texts have in common, with a token that is near another counting in part. */
typedef struct {
    float variance;      /* of the direction, had the tokens been drawn at random from the text's own */
    int16_t direction[]; /* of the mean of their embeddings */
} text_key;

struct ridge_answer_cache {
    ridge_ctx *ctx;
    const ridge_matrix *embeddings;
    size_t vocab, width, output_width;
    ridge_store exact, similar; /* one that is off has no buckets */
    double reach;               /* 1 less the least similarity */
    uint64_t call;

    size_t *sources; /* for each input of the call: 1 + the input whose answer it waits for, or 0 */
    int32_t *ids;    /* an exact key: where a pair's second text starts, or -1; and then the ids */
    size_t most_inputs, most_ids;
    text_key *texts; /* a similarity key: one for the text, and for a pair another */
    size_t text_bytes;
    float *rows;
    double *sums;
};

ridge_status ridge_answer_cache_check(const ridge_model_info *info, const ridge_reuse_options *options,
                                      ridge_error *err)
{
    if (options->similar_bytes && info->kind == RIDGE_MODEL_TAGGER)
        return ridge_fail(err, RIDGE_INVALID,
                          "a tagger cannot reuse the answer to a similar text, whose tokens are not its own");
    if (!(options->similarity >= 0 && options->similarity <= 1))
        return ridge_fail(err, RIDGE_INVALID, "a similarity is from 0 to 1, not %g", options->similarity);
    return RIDGE_OK;
}

static ridge_status open_similar(ridge_answer_cache *cache, const ridge_reuse_options *options,
                                 ridge_error *err)
{
    cache->reach = 1 - (options->similarity > 0 ? options->similarity : RIDGE_DEFAULT_SIMILARITY);
    cache->text_bytes = sizeof(text_key) + ridge_round_up(cache->width, BLOCK) * sizeof(int16_t);
    cache->texts = calloc(2, cache->text_bytes);
    cache->rows = calloc(LOOKUP_ROWS * cache->width, sizeof *cache->rows);
    cache->sums = calloc(cache->width, sizeof *cache->sums);
    if (!cache->texts || !cache->rows || !cache->sums)
        return ridge_out_of_memory(err);
    return ridge_store_init(&cache->similar, options->similar_bytes, err);
}

ridge_status ridge_answer_cache_create(ridge_answer_cache **out, ridge_ctx *ctx, const ridge_model *model,
                                       const ridge_reuse_options *options, ridge_error *err)
{
    *out = NULL;
    if (!options->exact_bytes && !options->similar_bytes)
        return RIDGE_OK;
    ridge_answer_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return ridge_out_of_memory(err);
    const ridge_model_info *info = ridge_model_get_info(model);
    *cache = (ridge_answer_cache){.ctx = ctx,
                                  .embeddings = model->weights.tokens,
                                  .vocab = info->vocab,
                                  .width = info->width,
                                  .output_width = info->output_width};
    ridge_status status = options->similar_bytes ? open_similar(cache, options, err) : RIDGE_OK;
    if (status == RIDGE_OK && options->exact_bytes)
        status = ridge_store_init(&cache->exact, options->exact_bytes, err);
    if (status == RIDGE_OK)
        *out = cache;
    else
        ridge_answer_cache_free(cache);
    return status;
}

void ridge_answer_cache_free(ridge_answer_cache *cache)
{
    if (!cache)
        return;
    ridge_store_release(&cache->exact);
    ridge_store_release(&cache->similar);
    free(cache->sources);
    free(cache->ids);
    free(cache->texts);
    free(cache->rows);
    free(cache->sums);
    free(cache);
}

void ridge_answer_cache_clear(ridge_answer_cache *cache)
{
    ridge_store_clear(&cache->exact);
    ridge_store_clear(&cache->similar);
}

static ridge_status make_exact_key(size_t *bytes, ridge_answer_cache *cache, const ridge_encoder_input *input,
                                   ridge_error *err)
{
    size_t most = input->text->count + 1 + (input->pair ? input->pair->count : 0), count = 0;
    if (most > cache->most_ids) {
        free(cache->ids);
        cache->ids = calloc(most, sizeof *cache->ids);
        cache->most_ids = cache->ids ? most : 0;
        if (!cache->ids)
            return ridge_out_of_memory(err);
    }
    cache->ids[count++] = input->pair ? (int32_t)input->text->count : -1;
    for (size_t i = 0; i < input->text->count; i++)
        cache->ids[count++] = input->text->ids[i];
    for (size_t i = 0; input->pair && i < input->pair->count; i++)
        cache->ids[count++] = input->pair->ids[i];
    *bytes = count * sizeof *cache->ids;
    return RIDGE_OK;
}

/* Sets cache->sums to the sum of the tokens' embeddings, and returns the sum of their squared lengths. */
static double sum_embeddings(ridge_answer_cache *cache, const ridge_tokens *tokens)
{
    const size_t width = cache->width;
    double squares = 0;
    memset(cache->sums, 0, width * sizeof *cache->sums);
    for (size_t first = 0; first < tokens->count; first += LOOKUP_ROWS) {
        ridge_mat rows = {cache->rows, ridge_min(LOOKUP_ROWS, tokens->count - first), width, width};
        ridge_lookup(cache->ctx, rows, cache->embeddings, tokens->ids + first, false);
        for (size_t row = 0; row < rows.rows; row++) {
            for (size_t i = 0; i < width; i++) {
                double value = rows.data[row * width + i];
                cache->sums[i] += value;
                squares += value * value;
            }
        }
    }
    return squares;
}

/* An empty text has no key; nor has one that the model is going to refuse. */
static bool make_text_key(text_key *out, ridge_answer_cache *cache, const ridge_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->ids[i] < 0 || (size_t)tokens->ids[i] >= cache->vocab)
            return false;
    double squares = sum_embeddings(cache, tokens), squared_sum = 0;
    for (size_t i = 0; i < cache->width; i++)
        squared_sum += cache->sums[i] * cache->sums[i];
    if (!isnormal(squared_sum))
        return false;
    double scale = UNIT / sqrt(squared_sum);
    for (size_t i = 0; i < cache->width; i++)
        out->direction[i] = (int16_t)lrint(cache->sums[i] * scale);
    /* The 1 is for texts whose tokens are all the same. */
    out->variance = (float)fmax(1, (squares - squared_sum / (double)tokens->count) * scale * scale);
    return true;
}

/* The bytes of the key, or 0 if the input has none. */
static size_t make_similarity_key(ridge_answer_cache *cache, const ridge_encoder_input *input)
{
    void *second = (char *)cache->texts + cache->text_bytes;
    if (!make_text_key(cache->texts, cache, input->text) ||
        (input->pair && !make_text_key(second, cache, input->pair)))
        return 0;
    return (input->pair ? 2 : 1) * cache->text_bytes;
}

/* 1 less their similarity, or as much of it as shows that it is past the limit: mostly a block or two. */
static double unlikeness(const text_key *a, const text_key *b, size_t width, double limit)
{
    const double variance = (double)a->variance + b->variance;
    int32_t sum = 0;
    for (size_t first = 0; first < width && sum <= limit * variance; first += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++) {
            int16_t step = (int16_t)(a->direction[first + i] - b->direction[first + i]);
            sum += step * step;
        }
    }
    return sum <= limit * variance ? sum / variance : INFINITY;
}

/* The likest entry within reach, and of equals the newest. A pair counts as the less alike of its texts. */
static ridge_stored *find_similar(const ridge_answer_cache *cache, size_t key_bytes)
{
    ridge_stored *likest = NULL;
    double limit = cache->reach;
    for (ridge_stored *entry = cache->similar.newest; entry; entry = entry->older) {
        if (entry->key_bytes != key_bytes)
            continue;
        double far = 0;
        for (size_t at = 0; at < key_bytes; at += cache->text_bytes) {
            const void *ours = (const char *)cache->texts + at,
                       *theirs = (const char *)ridge_stored_key(entry) + at;
            far = fmax(far, unlikeness(ours, theirs, cache->width, limit));
        }
        if (likest ? far < limit : far <= limit) {
            likest = entry;
            limit = far;
        }
    }
    return likest;
}

static void take_hit(ridge_answer_cache *cache, ridge_encoder_answer *answer, size_t index,
                     ridge_stored *entry, ridge_cache_hit hit)
{
    ridge_store_touch(hit == RIDGE_HIT_EXACT ? &cache->exact : &cache->similar, entry);
    entry->used = cache->call;
    answer->hit = hit;
    cache->sources[index] = entry->awaited;
    if (!entry->awaited)
        memcpy(answer->values, entry->values, entry->n_values * sizeof *entry->values);
}

static ridge_status reserve(ridge_answer_cache *cache, ridge_store *store, const void *key, size_t key_bytes,
                            size_t rows, size_t index, ridge_error *err)
{
    ridge_stored *entry = NULL;
    if (key_bytes)
        RIDGE_TRY(ridge_store_add(&entry, store, key, key_bytes, rows * cache->output_width, err));
    if (entry) {
        entry->used = cache->call;
        entry->awaited = index + 1;
    }
    return RIDGE_OK;
}

/* Only the model's own answers are kept, so one borrowed answer never leads on to another. */
static ridge_status look_up(ridge_answer_cache *cache, ridge_encoder_answer *answer,
                            const ridge_encoder_input *input, size_t index, ridge_error *err)
{
    size_t exact_bytes = 0, similar_bytes = 0;
    cache->sources[index] = 0;
    if (cache->exact.buckets)
        RIDGE_TRY(make_exact_key(&exact_bytes, cache, input, err));
    ridge_stored *entry = exact_bytes ? ridge_store_find(&cache->exact, cache->ids, exact_bytes) : NULL;
    if (entry) {
        take_hit(cache, answer, index, entry, RIDGE_HIT_EXACT);
        return RIDGE_OK;
    }
    if (cache->similar.buckets)
        similar_bytes = make_similarity_key(cache, input);
    entry = similar_bytes ? find_similar(cache, similar_bytes) : NULL;
    if (entry) {
        take_hit(cache, answer, index, entry, RIDGE_HIT_SIMILAR);
        return RIDGE_OK;
    }
    RIDGE_TRY(reserve(cache, &cache->exact, cache->ids, exact_bytes, answer->rows, index, err));
    return reserve(cache, &cache->similar, cache->texts, similar_bytes, answer->rows, index, err);
}

ridge_status ridge_answer_cache_look_up(ridge_answer_cache *cache, ridge_encoder_answer *answers,
                                        const ridge_encoder_input *inputs, size_t count, ridge_error *err)
{
    if (count > cache->most_inputs) {
        free(cache->sources);
        cache->sources = calloc(count, sizeof *cache->sources);
        cache->most_inputs = cache->sources ? count : 0;
        if (!cache->sources)
            return ridge_out_of_memory(err);
    }
    cache->call++;
    for (size_t i = 0; i < count; i++)
        RIDGE_TRY(look_up(cache, &answers[i], &inputs[i], i, err));
    return ridge_ctx_check(cache->ctx, err);
}

/* What this call has used is newer than all else. */
static void fill_awaited(ridge_store *store, const ridge_encoder_answer *answers, uint64_t call)
{
    for (ridge_stored *entry = store->newest; entry && entry->used == call; entry = entry->older) {
        if (entry->awaited)
            memcpy(entry->values, answers[entry->awaited - 1].values,
                   entry->n_values * sizeof *entry->values);
        entry->awaited = 0;
    }
}

void ridge_answer_cache_settle(ridge_answer_cache *cache, ridge_encoder_answer *answers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cache->sources[i])
            memcpy(answers[i].values, answers[cache->sources[i] - 1].values,
                   answers[i].rows * cache->output_width * sizeof *answers[i].values);
    fill_awaited(&cache->exact, answers, cache->call);
    fill_awaited(&cache->similar, answers, cache->call);
}
