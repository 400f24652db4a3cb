/* Unigram: of all the ways to spell a word in tokens, the one whose scores have the largest sum, found by
 * Viterbi's algorithm. Among equals, the one whose last token is longest. */
#include "models/tokenizer/components.h"

#include <math.h>

enum {
    UNKNOWN_PENALTY = 10, /* below the worst token's score */
    PREFIX_BITS = 1 << 23,
};

typedef struct {
    double unknown_score;
    int32_t unknown; /* or -1 */
    int32_t bytes[256];
    /* A filter of the hashes of tokens' first characters, which tells when a longer match is hopeless. */
    uint8_t prefixes[PREFIX_BITS / 8];
    double scores[]; /* by id */
} unigram;

/* The best spelling of the word up to some byte. */
typedef struct {
    double score;
    int32_t id;    /* of its last token */
    uint32_t link; /* that token's length, 0 if there is none yet; once chosen, the next token's */
} ending;

static size_t prefix_bit(uint32_t hash)
{
    return (hash ^ hash >> 15) % PREFIX_BITS;
}

static void offer(ending *best, ending candidate)
{
    if (best->link == 0 || candidate.score > best->score)
        *best = candidate;
}

/* Offers each token that starts at begin, and returns whether one of them ends at first_end. */
static bool offer_tokens(ending *endings, const unigram *model, const ridge_vocab *vocab,
                         const ridge_piece *word, size_t begin, size_t first_end)
{
    bool covered = false;
    uint32_t hash = RIDGE_HASH_START;
    for (size_t end = begin; end < word->length && end - begin < vocab->longest;) {
        size_t last = end;
        ridge_utf8_next(word->bytes, &end);
        hash = ridge_hash_bytes(hash, word->bytes + last, end - last);
        size_t bit = prefix_bit(hash);
        if (!(model->prefixes[bit / 8] >> bit % 8 & 1))
            break;
        int32_t id = ridge_vocab_find_in_model(vocab, word->bytes + begin, end - begin);
        if (id < 0)
            continue;
        offer(&endings[end], (ending){endings[begin].score + model->scores[id], id, (uint32_t)(end - begin)});
        covered = covered || end == first_end;
    }
    return covered;
}

static ridge_status search(ending *endings, ridge_run *run, const unigram *model, const ridge_piece *word)
{
    for (size_t at = 0; at <= word->length; at++)
        endings[at] = (ending){0};
    for (size_t begin = 0, end = 0; begin < word->length; begin = end) {
        int32_t c = ridge_utf8_next(word->bytes, &end);
        if (offer_tokens(endings, model, &run->tokenizer->vocab, word, begin, end))
            continue;
        offer(&endings[end],
              (ending){endings[begin].score + model->unknown_score, model->unknown, (uint32_t)(end - begin)});
        if (endings[end].id < 0)
            return ridge_fail(run->err, RIDGE_INVALID, "the tokenizer has no token for U+%04X, and no unk_id",
                              (unsigned)c);
    }
    return RIDGE_OK;
}

/* A run of unknown characters is one token, or with byte fallback one for each byte. */
static ridge_status emit_unknown(ridge_run *run, const unigram *model, const ridge_piece *part)
{
    int32_t id = ridge_vocab_find_in_model(&run->tokenizer->vocab, part->bytes, part->length);
    if (id >= 0 || !ridge_bytes_have_tokens(model->bytes, part->bytes, part->length))
        return ridge_run_emit(run, id >= 0 ? id : model->unknown, ridge_piece_origin(part, 0, part->length));
    for (size_t at = 0; at < part->length; at++)
        RIDGE_TRY(ridge_run_emit(run, model->bytes[(unsigned char)part->bytes[at]],
                                 ridge_piece_origin(part, 0, part->length)));
    return RIDGE_OK;
}

static ridge_status encode_word(ridge_run *run, const ridge_piece *word, const void *state)
{
    const unigram *model = state;
    if (!ridge_grow(&run->model_scratch, &run->model_scratch_bytes, (word->length + 1) * sizeof(ending), 1))
        return ridge_out_of_memory(run->err);
    ending *endings = (ending *)run->model_scratch;
    RIDGE_TRY(search(endings, run, model, word));

    /* Turn the best path round, so that each link leads forwards. */
    uint32_t next = 0;
    for (size_t at = word->length; at > 0; at -= next) {
        uint32_t length = endings[at].link;
        endings[at].link = next;
        next = length;
    }
    endings[0].link = next;

    for (size_t begin = 0, end; begin < word->length; begin = end) {
        end = begin + endings[begin].link;
        int32_t id = endings[end].id;
        while (id == model->unknown && end < word->length && endings[end + endings[end].link].id == id)
            end += endings[end].link;
        ridge_piece part = ridge_piece_slice(word, begin, end);
        RIDGE_TRY(id == model->unknown ? emit_unknown(run, model, &part)
                                       : ridge_run_emit(run, id, ridge_piece_origin(word, begin, end)));
    }
    return RIDGE_OK;
}

static void index_token(unigram *model, ridge_piece token)
{
    uint32_t hash = RIDGE_HASH_START;
    for (size_t begin = 0, end = 0; begin < token.length; begin = end) {
        ridge_utf8_next(token.bytes, &end);
        hash = ridge_hash_bytes(hash, token.bytes + begin, end - begin);
        size_t bit = prefix_bit(hash);
        model->prefixes[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
}

ridge_status ridge_build_unigram(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    const ridge_vocab *vocab = &blueprint->tokenizer->vocab;
    if (blueprint->scores.count != vocab->size)
        return ridge_fail(err, RIDGE_INVALID, "vocab must be a list of tokens with their scores");
    unigram *model =
        ridge_tokenizer_state(blueprint->tokenizer, sizeof *model + vocab->size * sizeof(double), NULL);
    if (!model)
        return ridge_out_of_memory(err);
    model->unknown = -1;
    RIDGE_TRY(ridge_option_count(&model->unknown, options, "unk_id", err));
    RIDGE_TRY(ridge_find_byte_tokens(model->bytes, vocab, options, err));
    if (model->unknown >= 0 && !ridge_vocab_has(vocab, model->unknown, RIDGE_TOKEN_PRESENT))
        return ridge_fail(err, RIDGE_INVALID, "the unk_id %d is not in the vocab", model->unknown);

    double worst = INFINITY;
    for (int32_t id = 0; (size_t)id < vocab->size; id++) {
        if (ridge_vocab_has(vocab, id, RIDGE_TOKEN_IN_MODEL)) {
            index_token(model, ridge_vocab_text(vocab, id));
            model->scores[id] = blueprint->scores.values[id];
            worst = fmin(worst, model->scores[id]);
        }
    }
    model->unknown_score = worst - UNKNOWN_PENALTY;
    blueprint->tokenizer->model = (ridge_token_model){encode_word, model};
    return RIDGE_OK;
}
