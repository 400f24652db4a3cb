/* SmolLM2's chat prompts and greedy replies against Transformers', in one batch and with a draft. */
#include "tests/models/reference.h"

#include <ridge/chat.h>
#include <ridge/scheduler.h>

#include <stdlib.h>
#include <string.h>

static void add_case(ridge_scheduler *scheduler, const rig *r, const ridge_tokenizer *tokenizer,
                     const json_t *item, size_t id)
{
    const char *message = reference_string(item, "name");
    ridge_chat *chat;
    ridge_tokens prompt = {0};
    assert_ok(ridge_chat_open(&chat, tokenizer, reference_string(item, "system"), &err));
    assert_ok(ridge_chat_tokenize(&prompt, chat, message, strlen(message), &err));
    assert_int_equal(ridge_token_find(tokenizer, ridge_chat_end(chat)), r->info->eos[0]);
    size_t count;
    int32_t *expected = reference_tokens(item, &count);
    assert_int_equal(prompt.count, count);
    assert_memory_equal(prompt.ids, expected, count * sizeof *expected);

    ridge_request request = {RIDGE_API_VERSION, id, prompt.ids, count, 16, NULL, r->info->eos,
                             r->info->n_eos};
    assert_ok(ridge_scheduler_add(scheduler, &request, &err));
    free(expected);
    ridge_tokens_release(&prompt);
    ridge_chat_free(chat);
}

static void replies_as_transformers_does(void **state)
{
    (void)state;
    rig_fetch(RIG_SMOLLM2);
    rig r = rig_open(RIG_SMOLLM2, "f32", (ridge_ctx_options){.threads = 2});
    rig draft = rig_open(RIG_SMOLLM2, "q8_0", (ridge_ctx_options){.threads = 2});
    ridge_tokenizer *tokenizer;
    assert_ok(ridge_tokenizer_open(&tokenizer, RIG_SMOLLM2, NULL, &err));
    ridge_scheduler *scheduler;
    ridge_scheduler_options options = {RIDGE_API_VERSION, .context = 64, .slots = 2, .chunk = 24,
                                       .draft = draft.model};
    assert_ok(ridge_scheduler_create(&scheduler, r.ctx, r.model, &options, &err));
    json_t *cases = reference_load("real_chat.json");
    for (size_t id = 0; id < json_array_size(cases); id++)
        add_case(scheduler, &r, tokenizer, json_array_get(cases, id), id);

    size_t drafted = 0, accepted = 0;
    while (ridge_scheduler_active(scheduler)) {
        assert_ok(ridge_scheduler_step(scheduler, &err));
        const ridge_event *event;
        for (size_t i = 0; (event = ridge_scheduler_event(scheduler, i)); i++) {
            json_t *rest = json_object_get(json_array_get(cases, event->id), "reply");
            for (size_t t = 0; t < event->n_tokens + (event->finish == RIDGE_FINISH_STOP); t++) {
                assert_int_equal(t < event->n_tokens ? event->tokens[t] : r.info->eos[0],
                                 (int)json_number_value(json_array_get(rest, 0)));
                assert_int_equal(json_array_remove(rest, 0), 0);
            }
            assert_int_equal(event->finish == RIDGE_FINISH_NONE, json_array_size(rest) > 0);
            drafted += event->n_drafted;
            accepted += event->n_accepted;
        }
    }
    assert_true(2 * accepted > drafted);
    json_decref(cases);
    ridge_scheduler_free(scheduler);
    ridge_tokenizer_free(tokenizer);
    rig_close(&draft);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(replies_as_transformers_does)};
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
