/* The hub's protocol and its cache, against a mock. */
#include "models/io/checkpoint.h"
#include "models/io/sha256.h"
#include "tests/io/listener.h"
#include "tests/support/http_server.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OLD "1111111111111111111111111111111111111111"
#define NEW "2222222222222222222222222222222222222222"
#define WEIGHTS "model.safetensors"
#define CONFIG_ETAG "0967ef424bce6791893e9a57bb952f80fd536e93" /* git hash-object of "{}\n" */

static const char weights[] =
    "\x35\0\0\0\0\0\0\0{\"a\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}";
static char weights_etag[65];
static test_server *server;
static test_listener listener;
static const char *home, *root;
static ridge_repo *repo;

static int set_up(void **state)
{
    (void)state;
    ridge_sha256(weights_etag, weights, sizeof weights);
    server = test_server_start();
    test_listener_init(&listener);
    home = test_folder();
    root = test_string("%s/hub/models--owner--name", home);
    const char *settings[] = {"HF_HUB_CACHE",           "HF_TOKEN",       "HF_TOKEN_PATH",
                              "HF_HUB_OFFLINE",         "XDG_CACHE_HOME", "HF_HUB_ETAG_TIMEOUT",
                              "HF_HUB_DOWNLOAD_TIMEOUT"};
    for (size_t i = 0; i < RIDGE_COUNT(settings); i++)
        unsetenv(settings[i]);
    setenv("HF_HOME", home, 1);
    return setenv("HF_ENDPOINT", test_server_url(server, "/"), 1);
}

static int tear_down(void **state)
{
    (void)state;
    ridge_repo_free(repo);
    repo = NULL;
    test_server_stop(server);
    return 0;
}

static const char *at(const char *revision, const char *file)
{
    return test_string("/owner/name/resolve/%s/%s", revision, file);
}

static void serve(const char *path, const char *commit, const char *etag, const void *body, size_t size)
{
    const char *headers = test_string("X-Repo-Commit: %s\r\nETag: W/\"%s\"\r\n", commit, etag);
    test_server_add(server, (test_route){.path = path, .headers = headers, .body = body, .size = size});
}

static void serve_config(const char *commit)
{
    serve(at("main", "config.json"), commit, CONFIG_ETAG, "{}\n", 3);
    serve(at(commit, "config.json"), commit, CONFIG_ETAG, "{}\n", 3);
}

static void serve_model(const char *commit)
{
    serve_config(commit);
    serve(at(commit, WEIGHTS), commit, weights_etag, weights, sizeof weights);
}

static void serve_outage(void)
{
    test_server_add(server, (test_route){.status = 503, .headers = "Retry-After: 0\r\n"});
}

static ridge_status reopen(const char *name, ridge_error *err)
{
    ridge_repo_free(repo);
    return ridge_repo_open(&repo, name, &listener.progress, err);
}

static ridge_status fetch(const char *file, ridge_error *err)
{
    RIDGE_TRY(reopen("owner/name", err));
    return ridge_repo_fetch(repo, file, err);
}

static ridge_status load(ridge_error *err)
{
    ridge_checkpoint *checkpoint;
    RIDGE_TRY(fetch("config.json", err));
    RIDGE_TRY(ridge_checkpoint_open(&checkpoint, repo, err));
    ridge_checkpoint_free(checkpoint);
    return RIDGE_OK;
}

static const char *cached(const char *name)
{
    return test_read(test_string("%s/%s", root, name), NULL);
}

static void the_cache_has_the_standard_layout(void **state)
{
    (void)state;
    serve_model(OLD);
    serve(at(OLD, "sub/a%20b.json"), OLD, CONFIG_ETAG, "{}\n", 3);
    assert_ok(load(&err));
    assert_ok(fetch("sub/a b.json", &err));
    assert_string_equal(ridge_repo_folder(repo), test_string("%s/snapshots/" OLD, root));
    assert_string_equal(cached("refs/main"), OLD);
    assert_string_equal(cached("blobs/" CONFIG_ETAG), "{}\n");
    assert_string_equal(cached("../.locks/models--owner--name/" CONFIG_ETAG ".lock"), "");
    char target[128] = "";
    assert_true(readlink(test_string("%s/sub/a b.json", ridge_repo_folder(repo)), target, sizeof target - 1) >
                0);
    assert_string_equal(target, "../../../blobs/" CONFIG_ETAG);
    assert_int_equal(test_server_count(server, "GET"), 2);
    assert_string_equal(listener.notes, "");
}

static void a_cached_model_costs_one_question_and_no_hashing(void **state)
{
    (void)state;
    serve_model(OLD);
    assert_ok(load(&err));
    test_server_reset(server);
    serve_model(OLD);
    assert_ok(load(&err));
    assert_int_equal(test_server_count(server, "HTTP"), 1);

    char hex[65];
    test_write_text(root, test_string("blobs/%s", weights_etag), "not read");
    assert_ok(ridge_repo_hash(hex, repo, WEIGHTS, &err));
    assert_string_equal(hex, weights_etag);
}

static void a_deleted_blob_is_fetched_again(void **state)
{
    (void)state;
    serve_model(OLD);
    assert_ok(load(&err));
    assert_int_equal(unlink(test_string("%s/blobs/%s", root, weights_etag)), 0);
    assert_ok(load(&err));
}

static void a_redirect_describes_its_file(void **state)
{
    (void)state;
    test_server *store = test_server_start();
    test_server_add(store, (test_route){.body = weights, .size = sizeof weights});
    const char *linked = test_string("Location: %s\r\nX-Repo-Commit: " OLD "\r\nETag: \"" CONFIG_ETAG "\"\r\n"
                                     "X-Linked-Etag: \"%s\"\r\nX-Linked-Size: %zu\r\n",
                                     test_server_url(store, "/blob"), weights_etag, sizeof weights);
    serve_config(OLD);
    test_server_add(
        server, (test_route){.path = at(OLD, WEIGHTS), .status = 307, .headers = "Location: /renamed\r\n"});
    test_server_add(
        server, (test_route){.path = "/renamed", .status = 302, .headers = linked, .body = "go", .size = 2});
    test_write_text(home, "token", "hf_example\r\n");
    assert_ok(load(&err));
    assert_int_equal(test_server_count(server, "Bearer hf_example\r\n"), test_server_count(server, "HTTP"));
    assert_int_equal(test_server_count(store, "HEAD"), 0);
    assert_int_equal(test_server_count(store, "hf_example"), 0);
    test_server_stop(store);
}

static void the_cache_stands_in_for_the_hub(void **state)
{
    (void)state;
    serve_model(OLD);
    assert_ok(load(&err));
    test_server_reset(server);
    test_server_add(server, (test_route){.silent = true});
    assert_ok(load(&err));
    assert_noted(&listener, "using the cached copy of owner/name");
    assert_int_equal(test_server_count(server, "HTTP"), 1);
    assert_fails(ridge_repo_fetch(repo, "tokenizer.json", &err), RIDGE_NOT_FOUND, "out of reach");
    assert_fails(ridge_repo_fetch(repo, "vocab.txt", &err), RIDGE_NOT_FOUND, "out of reach");
    assert_noted(&listener, "vocab.txt is not in the cache");
    assert_int_equal(test_server_count(server, "HTTP"), 2);

    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_ok(load(&err));
    assert_fails(fetch("vocab.txt", &err), RIDGE_NOT_FOUND, "HF_HUB_OFFLINE is set");
    assert_fails(reopen("owner/other", &err), RIDGE_NOT_FOUND, "unset HF_HUB_OFFLINE");
    assert_int_equal(test_server_count(server, "HTTP"), 2);
}

static void a_hub_that_missed_one_question_is_asked_for_what_the_cache_lacks(void **state)
{
    (void)state;
    serve_model(OLD);
    assert_ok(load(&err));
    test_server_reset(server);
    test_server_add(server, (test_route){.silent = true, .times = 1});
    serve(at(OLD, "tokenizer.json"), OLD, CONFIG_ETAG, "{}\n", 3);
    assert_ok(fetch("tokenizer.json", &err));
    assert_noted(&listener, "using the cached copy");
}

static void an_outage_is_not_a_missing_model(void **state)
{
    (void)state;
    serve_outage();
    assert_fails(load(&err), RIDGE_SYSTEM, "HTTP 503");
    assert_int_equal(test_server_count(server, "HEAD"), 4);

    test_server_reset(server);
    serve_config(OLD);
    assert_ok(fetch("config.json", &err));
    test_server_reset(server);
    serve_outage();
    assert_fails(load(&err), RIDGE_SYSTEM, "owner/name/" WEIGHTS);
}

static void a_failed_update_keeps_the_old_commit(void **state)
{
    (void)state;
    serve_model(OLD);
    assert_ok(load(&err));
    test_server_reset(server);
    serve_config(NEW);
    serve_outage();
    assert_fails(load(&err), RIDGE_SYSTEM, "HTTP 503");
    assert_string_equal(cached("refs/main"), OLD);

    test_server_reset(server);
    serve_model(NEW);
    assert_ok(load(&err));
    assert_string_equal(cached("refs/main"), NEW);
    assert_int_equal(test_server_count(server, "GET"), 0);
}

static void files_come_from_one_commit(void **state)
{
    (void)state;
    serve_config(OLD);
    serve(at(OLD, WEIGHTS), NEW, weights_etag, weights, sizeof weights);
    assert_fails(load(&err), RIDGE_SYSTEM, "from commit " NEW);
}

static void only_the_hubs_word_marks_a_file_absent(void **state)
{
    (void)state;
    serve_config(OLD);
    test_server_add(server,
                    (test_route){.path = at(OLD, "absent"),
                                 .status = 404,
                                 .headers = "X-Error-Code: EntryNotFound\r\nX-Repo-Commit: " OLD "\r\n"});
    for (int run = 0; run < 2; run++) {
        assert_fails(fetch("absent", &err), RIDGE_NOT_FOUND, "owner/name has no absent");
        assert_fails(fetch("unmirrored", &err), RIDGE_NOT_FOUND, "owner/name has no unmirrored");
    }
    assert_string_equal(cached(".no_exist/" OLD "/absent"), "");
    assert_int_equal(test_server_count(server, "/absent"), 1);
    assert_int_equal(test_server_count(server, "/unmirrored"), 2);
}

static void shards_are_fetched_in_preference_to_an_archive(void **state)
{
    (void)state;
    serve_config(OLD);
    serve(at(OLD, "pytorch_model.bin"), OLD, weights_etag, weights, sizeof weights);
    const char *index = "{\"weight_map\": {\"a\": \"1.safetensors\"}}";
    serve(at(OLD, WEIGHTS ".index.json"), OLD, "opaque-1", index, strlen(index));
    serve(at(OLD, "1.safetensors"), OLD, weights_etag, weights, sizeof weights);
    assert_ok(load(&err));
    assert_noted(&listener, "only its size is checked");
    assert_int_equal(test_server_count(server, "pytorch_model.bin"), 0);
}

static void an_archive_is_fetched_when_there_is_nothing_else(void **state)
{
    (void)state;
    serve_config(OLD);
    serve(at(OLD, "pytorch_model.bin"), OLD, weights_etag, weights, sizeof weights);
    assert_fails(load(&err), RIDGE_INVALID, "pytorch_model.bin is not a file that torch.save() wrote");
}

static void refusals_give_a_remedy(void **state)
{
    (void)state;
    assert_fails(load(&err), RIDGE_NOT_FOUND, "owner/name is neither a folder nor a model");
    test_server_add(server,
                    (test_route){.status = 401, .times = 1, .headers = "X-Error-Code: RepoNotFound\r\n"});
    assert_fails(load(&err), RIDGE_NOT_FOUND, "if it is private, set HF_TOKEN");

    test_server_add(server, (test_route){.status = 403, .headers = "X-Error-Code: GatedRepo\r\n"});
    test_write_text(home, "token", "hf_second_choice");
    setenv("HF_TOKEN", "hf_example", 1);
    assert_fails(load(&err), RIDGE_NOT_FOUND, "is gated: accept its terms");
    assert_int_equal(test_server_count(server, "Bearer hf_example"), 1);
    setenv("HF_TOKEN", "hf_example\r\nX-More: 1", 1);
    assert_fails(load(&err), RIDGE_INVALID, "HF_TOKEN does not hold an access token");
}

static void names_from_outside_stay_in_the_cache(void **state)
{
    (void)state;
    const char *names[] = {"", "gpt2", "a/b/c", "../none", "a/..", "/none", "a/", "a/b?c", "a--b/c", "a/b c"};
    for (size_t i = 0; i < RIDGE_COUNT(names); i++)
        assert_fails(reopen(names[i], &err), RIDGE_NOT_FOUND, "nor a Hugging Face name (owner/name)");
    assert_int_equal(test_server_count(server, "HTTP"), 0);

    serve(NULL, "../../escape", CONFIG_ETAG, "{}\n", 3);
    assert_fails(load(&err), RIDGE_SYSTEM, "no valid X-Repo-Commit");
    test_server_reset(server);
    serve(NULL, OLD, "../../escape", "{}\n", 3);
    assert_fails(load(&err), RIDGE_SYSTEM, "no valid ETag");

    test_server_reset(server);
    serve_model(OLD);
    test_write_text(home, "hub/models--owner--name/refs/main", "../../escape");
    assert_fails(fetch("../escape", &err), RIDGE_INVALID, "leaves the folder");
    assert_ok(load(&err));
    assert_string_equal(cached("refs/main"), OLD);
}

static void a_small_file_is_checked_by_its_git_hash(void **state)
{
    (void)state;
    serve(NULL, OLD, CONFIG_ETAG, "[]\n", 3);
    assert_fails(load(&err), RIDGE_SYSTEM, "instead of " CONFIG_ETAG);
}

static void assert_cache_is(const char *folder)
{
    assert_ok(reopen("owner/name", &err));
    assert_string_equal(ridge_repo_folder(repo),
                        test_string("%s/%s/models--owner--name/snapshots/" OLD, home, folder));
}

static void the_environment_places_the_cache(void **state)
{
    (void)state;
    serve_config(OLD);
    unsetenv("HF_HOME");
    setenv("HOME", home, 1);
    assert_cache_is(".cache/huggingface/hub");
    setenv("XDG_CACHE_HOME", test_string("%s/xdg", home), 1);
    assert_cache_is("xdg/huggingface/hub");
    setenv("HF_HOME", "~/hf", 1);
    assert_cache_is("hf/hub");
    setenv("HF_HUB_CACHE", "~/own", 1);
    assert_cache_is("own");
    test_write_text(home, "own", "a file in the folder's way");
    assert_fails(load(&err), RIDGE_SYSTEM, "cannot make the folder");
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SERVER(the_cache_has_the_standard_layout),
        WITH_SERVER(a_cached_model_costs_one_question_and_no_hashing),
        WITH_SERVER(a_deleted_blob_is_fetched_again),
        WITH_SERVER(a_redirect_describes_its_file),
        WITH_SERVER(the_cache_stands_in_for_the_hub),
        WITH_SERVER(a_hub_that_missed_one_question_is_asked_for_what_the_cache_lacks),
        WITH_SERVER(an_outage_is_not_a_missing_model),
        WITH_SERVER(a_failed_update_keeps_the_old_commit),
        WITH_SERVER(files_come_from_one_commit),
        WITH_SERVER(only_the_hubs_word_marks_a_file_absent),
        WITH_SERVER(shards_are_fetched_in_preference_to_an_archive),
        WITH_SERVER(an_archive_is_fetched_when_there_is_nothing_else),
        WITH_SERVER(refusals_give_a_remedy),
        WITH_SERVER(names_from_outside_stay_in_the_cache),
        WITH_SERVER(a_small_file_is_checked_by_its_git_hash),
        WITH_SERVER(the_environment_places_the_cache),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
