/* Finding named data sets, with a mirror on loopback. */
#include "harness/tasks/dataset.h"
#include "tests/support/http_server.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT "one\ntwo\n"
#define SERVED "one\r\ntwo\r\n"

static const dataset toy = {
    .file = "toy/test.txt",
    .source = "owner/repository/0123/test.txt",
    .sha256 = "c3f9c8c283a2b1f2f1896f27a01cbe3cddc0c9d93f752e4639035a0f5b36f6e8",
    .crlf_sha256 = "6f4792b265fe72790b344fd3ef5294701d9d087bed9fce815c0f4bbad6d2ed87",
};

static const char *cached(void)
{
    return test_string("%s/ridgepoint/%s", getenv("XDG_CACHE_HOME"), toy.file);
}

static int start(void **state)
{
    *state = test_server_start();
    setenv("RIDGE_DATA_MIRROR", test_server_url(*state, "/mirror/"), 1);
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    setenv("no_proxy", "127.0.0.1", 1);
    return 0;
}

static int stop(void **state)
{
    test_server_stop(*state);
    return 0;
}

static void serve(test_server *server, const char *body)
{
    test_server_add(
        server,
        (test_route){.path = "/mirror/owner/repository/0123/test.txt", .body = body, .size = strlen(body)});
}

static void expect_text(const dataset *data, const char *folder, const char *expected_path)
{
    char *bytes, path[PATH_MAX];
    size_t size;
    assert_ok(dataset_read(&bytes, &size, path, data, folder, NULL, &err));
    assert_string_equal(bytes, TEXT);
    assert_int_equal(size, strlen(TEXT));
    assert_string_equal(path, expected_path);
    free(bytes);
}

static void expect_failure(const char *folder, ridge_status status, const char *words)
{
    char *bytes, path[PATH_MAX];
    size_t size;
    assert_fails(dataset_read(&bytes, &size, path, &toy, folder, NULL, &err), status, words);
    assert_null(bytes);
    assert_int_not_equal(access(cached(), F_OK), 0);
}

static void the_folder_comes_first(void **state)
{
    const char *folder = test_folder();
    expect_text(&toy, folder, test_write_text(folder, toy.file, TEXT));
    expect_text(&toy, folder, test_write_text(folder, toy.file, SERVED));
    assert_int_equal(test_server_count(*state, "GET"), 0);
}

static void a_wrong_file_in_the_folder_is_an_error(void **state)
{
    serve(*state, SERVED);
    const char *folder = test_folder(), *path = test_write_text(folder, toy.file, "one\n");
    expect_failure(folder, RIDGE_INVALID, test_string("%s is not the published file", path));
    assert_string_equal(test_read(path, NULL), "one\n");
}

static void a_download_is_cached(void **state)
{
    serve(*state, SERVED);
    expect_text(&toy, test_folder(), cached());
    expect_text(&toy, NULL, cached());
    assert_int_equal(test_server_count(*state, "GET"), 1);
}

static void a_damaged_cache_is_replaced(void **state)
{
    serve(*state, TEXT);
    dataset plain = toy;
    plain.crlf_sha256 = NULL;
    test_write_text(getenv("XDG_CACHE_HOME"), "ridgepoint/toy/test.txt", "one\n");
    expect_text(&plain, NULL, cached());
}

static void failed_downloads_give_the_remedy(void **state)
{
    expect_failure(NULL, RIDGE_SYSTEM, "as DIR/toy/test.txt and pass --data-dir DIR");
    serve(*state, "<html>Please sign in</html>");
    const char *folder = test_folder();
    expect_failure(folder, RIDGE_SYSTEM, test_string("as %s/toy/test.txt", folder));

    test_server_reset(*state);
    test_server_add(*state, (test_route){.status = 503});
    expect_failure(NULL, RIDGE_SYSTEM, "/mirror/owner/repository/0123/test.txt");
    assert_int_equal(test_server_count(*state, "GET"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_folder_comes_first, start, stop),
        cmocka_unit_test_setup_teardown(a_wrong_file_in_the_folder_is_an_error, start, stop),
        cmocka_unit_test_setup_teardown(a_download_is_cached, start, stop),
        cmocka_unit_test_setup_teardown(a_damaged_cache_is_replaced, start, stop),
        cmocka_unit_test_setup_teardown(failed_downloads_give_the_remedy, start, stop),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
