/* Continuous batching and speculation: what each step does, and that none of it changes a token. */
#include "kernels/core/random.h"
#include "models/decode/scheduler.h"
#include "models/encode/answers.h"
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    VOCAB = TINY_DECODER_VOCAB,
    CONTEXT = 100
};

/* The drafts are the model at fewer bits, and one with other weights, fewer tokens and a shorter context. */
static rig model, coarse, stranger;

typedef struct {
    int32_t tokens[CONTEXT];
    size_t count;
    ridge_finish finish;
} output;

static ridge_scheduler *create(ridge_ctx *ctx, ridge_scheduler_options options)
{
    options.version = RIDGE_API_VERSION;
    options.context = CONTEXT;
    ridge_scheduler *scheduler;
    assert_ok(ridge_scheduler_create(&scheduler, ctx, model.model, &options, &err));
    return scheduler;
}

static ridge_request request_of(uint64_t id, const int32_t *prompt, size_t n_prompt, size_t max_tokens)
{
    return (ridge_request){RIDGE_API_VERSION, id, prompt, n_prompt, .max_tokens = max_tokens};
}

/* Adds at most one request a step, and returns the sums of the events' counts. Ids index outputs. */
static ridge_event run_all(output *outputs, ridge_scheduler_options options, ridge_ctx *ctx,
                           const ridge_request *requests, size_t count)
{
    ridge_scheduler *scheduler = create(ctx, options);
    ridge_event sums = {0};
    memset(outputs, 0, count * sizeof *outputs);
    for (size_t next = 0; next < count || ridge_scheduler_active(scheduler);) {
        if (next < count && ridge_scheduler_active(scheduler) < ridge_max(options.slots, 1))
            assert_ok(ridge_scheduler_add(scheduler, &requests[next++], &err));
        assert_ok(ridge_scheduler_step(scheduler, &err));
        const ridge_event *event;
        for (size_t i = 0; (event = ridge_scheduler_event(scheduler, i)); i++) {
            output *out = &outputs[event->id];
            assert_int_equal(out->finish, RIDGE_FINISH_NONE);
            memcpy(out->tokens + out->count, event->tokens, event->n_tokens * sizeof *event->tokens);
            out->count += event->n_tokens;
            out->finish = event->finish;
            sums.n_reused += event->n_reused;
            sums.n_prefilled += event->n_prefilled;
            sums.n_drafted += event->n_drafted;
            sums.n_accepted += event->n_accepted;
        }
    }
    ridge_scheduler_free(scheduler);
    return sums;
}

static void greedy_tokens_are_the_largest_logits(void **state)
{
    (void)state;
    int32_t *tokens = rig_tokens(&model, CONTEXT, 1);
    ridge_request request = request_of(0, tokens, CONTEXT - 9, 50);
    output out;
    run_all(&out, (ridge_scheduler_options){.chunk = 40}, model.ctx, &request, 1);
    assert_int_equal(out.count, 10);
    assert_int_equal(out.finish, RIDGE_FINISH_CONTEXT);
    memcpy(tokens + CONTEXT - 9, out.tokens, 9 * sizeof *tokens);
    float *logits = rig_run(&model, tokens, CONTEXT);
    for (size_t i = 0; i < 10; i++)
        assert_int_equal(out.tokens[i], ridge_argmax(logits + (CONTEXT - 10 + i) * VOCAB, VOCAB));
    free(logits);
    free(tokens);
}

static void output_depends_on_no_option_and_no_company(void **state)
{
    (void)state;
    enum {
        COUNT = 16
    };
    /* The prompts have few distinct tokens, so they repeat themselves, and they share starts of any length.
     */
    static const int32_t stops[] = {3, 40, 77, 114, 151, 188, 225, 262};
    static const ridge_sampling samplings[] = {{1, .temperature = 0}, {1, 0.8, 4, 0, 7}, {1, 1.2, 0, 0.9, 8}};
    int32_t prompts[COUNT][CONTEXT];
    ridge_request requests[COUNT];
    ridge_random random = {1};
    size_t prompt_tokens = 0;
    for (size_t i = 0; i < COUNT; i++) {
        size_t shared = ridge_random_below(&random, CONTEXT),
               length = i ? 1 + ridge_random_below(&random, CONTEXT) : 90;
        for (size_t t = 0; t < CONTEXT; t++)
            prompts[i][t] = i && t < shared ? prompts[i - 1][t] : (int32_t)ridge_random_below(&random, 3);
        requests[i] = (ridge_request){1,
                                      i,
                                      prompts[i],
                                      length,
                                      1 + ridge_random_below(&random, 40),
                                      &samplings[i % 3],
                                      stops,
                                      i % 2 ? RIDGE_COUNT(stops) : 0};
        prompt_tokens += length;
    }
    output alone[COUNT], got[COUNT];
    run_all(alone, (ridge_scheduler_options){0}, model.ctx, requests, COUNT);
    unsigned finishes = 0;
    for (size_t i = 0; i < COUNT; i++)
        finishes |= 1U << alone[i].finish;
    assert_int_equal(finishes, 1 << RIDGE_FINISH_STOP | 1 << RIDGE_FINISH_LENGTH | 1 << RIDGE_FINISH_CONTEXT);

    const ridge_scheduler_options ways[] = {
        {.slots = 5, .chunk = 7},
        {.slots = 4, .chunk = 30, .reuse_prefix = true},
        {.slots = 3, .chunk = 50, .reuse_prefix = true, .draft = coarse.model, .draft_tokens = 5},
        {.slots = 4, .reuse_prefix = true, .draft = stranger.model},
        {.slots = 2, .draft_ngram = true, .draft_tokens = RIDGE_MAX_DRAFT_TOKENS},
    };
    ridge_ctx *threaded = rig_ctx((ridge_ctx_options){.threads = 2});
    for (const ridge_scheduler_options *way = ways; way < ways + RIDGE_COUNT(ways); way++) {
        ridge_event sums =
            run_all(got, *way, way->draft == coarse.model ? threaded : model.ctx, requests, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            assert_memory_equal(got[i].tokens, alone[i].tokens, sizeof got[i].tokens);
            assert_int_equal(got[i].count, alone[i].count);
            assert_int_equal(got[i].finish, alone[i].finish);
        }
        assert_int_equal(sums.n_reused + sums.n_prefilled, prompt_tokens);
        assert_int_equal(sums.n_reused > 0, way->reuse_prefix);
        assert_int_equal(sums.n_drafted > sums.n_accepted, way->draft || way->draft_ngram);
        assert_true(sums.n_accepted > 0 || way->draft != coarse.model);
    }
    ridge_ctx_free(threaded);

    /* A draft whose cache or noise were out of step would still give the right text, but guess worse. */
    ridge_scheduler_options itself = {.slots = 4, .chunk = 20, .reuse_prefix = true, .draft = model.model};
    for (size_t i = 0; i < COUNT; i++)
        requests[i].n_stops = 0;
    ridge_event sums = run_all(got, itself, model.ctx, requests, COUNT);
    assert_true(sums.n_drafted > 100);
    assert_int_equal(sums.n_accepted, sums.n_drafted);
}

/* A step's events, each as ID:REUSED+PREFILLED>GAINED, with a full stop if it ended. */
static const char *step(ridge_scheduler *scheduler)
{
    assert_ok(ridge_scheduler_step(scheduler, &err));
    const char *text = "";
    const ridge_event *event;
    for (size_t i = 0; (event = ridge_scheduler_event(scheduler, i)); i++)
        text = test_string("%s%s%d:%zu+%zu>%zu%s", text, i ? " " : "", (int)event->id, event->n_reused,
                           event->n_prefilled, event->n_tokens, event->finish ? "." : "");
    return text;
}

static void add(ridge_scheduler *scheduler, uint64_t id, const int32_t *prompt, size_t n_prompt,
                size_t max_tokens)
{
    ridge_request request = request_of(id, prompt, n_prompt, max_tokens);
    assert_ok(ridge_scheduler_add(scheduler, &request, &err));
}

static void requests_join_share_and_leave(void **state)
{
    (void)state;
    int32_t *tokens = rig_tokens(&model, CONTEXT, 2);
    ridge_scheduler *scheduler =
        create(model.ctx, (ridge_scheduler_options){.slots = 3, .chunk = 32, .reuse_prefix = true});
    assert_string_equal(step(scheduler), "");
    add(scheduler, 1, tokens + 1, 2, 9);
    add(scheduler, 2, tokens, 50, 2);
    add(scheduler, 3, tokens, 50, 9);
    assert_string_equal(step(scheduler), "1:0+2>1 2:0+30>0");
    assert_string_equal(step(scheduler), "1:0+0>1 2:0+20>1"); /* 3 waits for the rest of what they share */
    assert_string_equal(step(scheduler), "1:0+0>1 2:0+0>1. 3:49+1>1");
    assert_true(ridge_scheduler_cancel(scheduler, 1));
    assert_false(ridge_scheduler_cancel(scheduler, 2));
    add(scheduler, 4, tokens, 20, 1);
    add(scheduler, 5, tokens + 2, 90, 1);
    assert_string_equal(step(scheduler), "3:0+0>1 4:19+1>1. 5:0+31>0");
    assert_true(ridge_scheduler_cancel(scheduler, 5));
    add(scheduler, 5, tokens + 2, 40, 1);
    assert_string_equal(step(scheduler), "3:0+0>1 5:31+9>1.");

    const int32_t outside = VOCAB;
    const struct {
        ridge_request request;
        const char *words;
    } bad[] = {{request_of(3, tokens, 1, 1), "active already"},
               {request_of(6, tokens, 0, 1), "needs a prompt"},
               {request_of(6, tokens, CONTEXT + 1, 1), "past the context"},
               {request_of(6, &outside, 1, 1), "outside the model's vocabulary"}};
    for (size_t i = 0; i < RIDGE_COUNT(bad); i++)
        assert_fails(ridge_scheduler_add(scheduler, &bad[i].request, &err), RIDGE_INVALID, bad[i].words);
    add(scheduler, 6, tokens, 1, SIZE_MAX);
    add(scheduler, 7, tokens, 1, 1);
    ridge_request extra = request_of(8, tokens, 1, 1);
    assert_fails(ridge_scheduler_add(scheduler, &extra, &err), RIDGE_INVALID, "all 3 slots");
    ridge_scheduler_free(scheduler);
    free(tokens);
}

static void ngrams_follow_the_longest_and_latest_repeat(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"abcXYZbcQRSabc", "XYZ"}, {"abXYabQRab", "QR"}, {"abcb", ""}, {"a", ""}, {"abababababab", "ababa"}};
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++) {
        int32_t tokens[32];
        size_t length = strlen(cases[i][0]);
        for (size_t t = 0; t < length; t++)
            tokens[t] = (unsigned char)cases[i][0][t];
        assert_int_equal(ridge_draft_look_up(tokens, length, 5), strlen(cases[i][1]));
        for (size_t t = 0; cases[i][1][t]; t++)
            assert_int_equal(tokens[length + t], cases[i][1][t]);
    }
}

/* Every text of DEPTH tokens under top-k, as a tree: node n has the children TOP_K * n + 1 onwards. */
enum {
    TOP_K = 3,
    DEPTH = 4,
    INNER = 1 + 3 + 9 + 27,
    LEAVES = 81,
    TEXTS = 1500
};

typedef struct {
    int32_t token;
    double chance; /* given its parent; the first child has the largest */
} node;

static void grow_tree(node *tree, int32_t first, double temperature)
{
    for (size_t at = 0; at < INNER; at++) {
        int32_t text[DEPTH] = {first};
        size_t length = 1;
        for (size_t n = at; n; n = (n - 1) / TOP_K)
            length++;
        for (size_t n = at, i = length - 1; n; n = (n - 1) / TOP_K)
            text[i--] = tree[n].token;
        float *logits = rig_run(&model, text, length), *last = logits + (length - 1) * VOCAB;
        node *children = &tree[TOP_K * at + 1];
        double total = 0;
        for (size_t k = 0; k < TOP_K; k++) {
            size_t token = ridge_argmax(last, VOCAB);
            children[k] = (node){(int32_t)token, exp(last[token] / temperature)};
            total += children[k].chance;
            last[token] = -INFINITY;
        }
        for (size_t k = 0; k < TOP_K; k++)
            children[k].chance /= total;
        free(logits);
    }
}

/* Pearson's test at the 0.1% level, with 80 degrees of freedom. */
static bool follows_the_tree(const output *texts, const node *tree)
{
    double counts[INNER + LEAVES] = {0}, statistic = 0;
    for (const output *text = texts; text < texts + TEXTS; text++) {
        size_t at = 0;
        for (size_t i = 0; i < DEPTH; i++)
            for (at = TOP_K * at + 1; tree[at].token != text->tokens[i]; at++)
                if (at % TOP_K == 0)
                    return false;
        counts[at]++;
    }
    for (size_t leaf = INNER; leaf < INNER + LEAVES; leaf++) {
        double expected = TEXTS;
        for (size_t n = leaf; n; n = (n - 1) / TOP_K)
            expected *= tree[n].chance;
        assert_true(expected > 2);
        statistic += pow(counts[leaf] - expected, 2) / expected;
    }
    return statistic < 124.84;
}

static size_t draw_child(const node *tree, size_t parent, ridge_random *random)
{
    size_t at = TOP_K * parent + 1;
    for (double u = (double)ridge_random_next(random) * 0x1p-64; at % TOP_K && u > tree[at].chance; at++)
        u -= tree[at].chance;
    return at;
}

static void sampling_with_a_draft_keeps_the_distribution(void **state)
{
    (void)state;
    static output texts[TEXTS];
    static ridge_request requests[TEXTS];
    static ridge_sampling samplings[TEXTS];
    const int32_t first = 'A';
    node tree[INNER + LEAVES];
    grow_tree(tree, first, 1.5);
    for (size_t i = 0; i < TEXTS; i++) {
        samplings[i] = (ridge_sampling){RIDGE_API_VERSION, 1.5, TOP_K, 0, i};
        requests[i] = request_of(i, &first, 1, DEPTH);
        requests[i].sampling = &samplings[i];
    }
    ridge_event sums = run_all(texts, (ridge_scheduler_options){.slots = 4, .draft = coarse.model}, model.ctx,
                               requests, TEXTS);
    assert_in_range(sums.n_accepted, sums.n_drafted / 4, sums.n_drafted - sums.n_drafted / 10);
    assert_true(follows_the_tree(texts, tree));

    /* The test tells a right rule from a wrong one. Both accept a guess, here the likeliest token, if it is
     * drawn. The wrong one then draws afresh, and so gives the guess a second chance. */
    ridge_random random = {0};
    for (size_t wrong = 0; wrong < 2; wrong++) {
        for (output *text = texts; text < texts + TEXTS; text++) {
            for (size_t i = 0, parent = 0; i < DEPTH; i++) {
                size_t at = draw_child(tree, parent, &random);
                bool rejected = (i == 1 || i == 2) && at != TOP_K * parent + 1;
                parent = wrong && rejected ? draw_child(tree, parent, &random) : at;
                text->tokens[i] = tree[parent].token;
            }
        }
        assert_int_equal(follows_the_tree(texts, tree), !wrong);
    }
}

int main(void)
{
    const char *folder = tiny_write(NULL);
    model = rig_open(folder, "q8_0", (ridge_ctx_options){0});
    coarse = rig_open(folder, "q4_0", (ridge_ctx_options){0});
    const char *smaller = "{\"vocab_size\": 270, \"eos_token_id\": null, \"max_position_embeddings\": 70}";
    stranger =
        rig_open(tiny_write(&(tiny_options){.config = smaller, .seed = 1}), "f32", (ridge_ctx_options){0});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(greedy_tokens_are_the_largest_logits),
        cmocka_unit_test(output_depends_on_no_option_and_no_company),
        cmocka_unit_test(requests_join_share_and_leave),
        cmocka_unit_test(ngrams_follow_the_longest_and_latest_repeat),
        cmocka_unit_test(sampling_with_a_draft_keeps_the_distribution),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_close(&stranger);
    rig_close(&coarse);
    rig_close(&model);
    return failures;
}
