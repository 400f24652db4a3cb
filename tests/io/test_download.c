/* Downloads from a server that fails in every way. */
#include "models/io/download.h"
#include "models/io/sha256.h"
#include "tests/io/listener.h"
#include "tests/support/http_server.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIZE = 1000000
};

static char body[SIZE + 1], digest[65];
static test_server *server;
static test_listener listener;
static ridge_download download;
static const char *folder, *path, *partial;

static int set_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < SIZE; i++)
        body[i] = (char)(i % 251);
    ridge_sha256(digest, body, SIZE);
    server = test_server_start();
    test_listener_init(&listener);
    download = (ridge_download){
        .request = {.url = test_server_url(server, "/file"), .progress = &listener.progress, .pause_ms = 1},
        .digest = digest,
        .size = SIZE};
    folder = test_folder();
    path = test_string("%s/new/file", folder);
    partial = test_string("%s.incomplete", path);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    test_server_stop(server);
    return 0;
}

/* Adds a route that serves the right file, in whatever way the route says. */
static void serve(test_route route)
{
    route.body = body;
    route.size = SIZE;
    test_server_add(server, route);
}

static void assert_downloads(void)
{
    assert_ok(ridge_download_file(path, &download, &err));
    size_t size;
    const char *data = test_read(path, &size);
    assert_int_equal(size, SIZE);
    assert_memory_equal(data, body, SIZE);
    assert_int_equal(access(partial, F_OK), -1);
    assert_int_equal(access(test_string("%s.lock", path), F_OK), -1);
}

static void assert_gives_up(const char *words)
{
    assert_fails(ridge_download_file(path, &download, &err), RIDGE_SYSTEM, words);
    assert_int_equal(access(path, F_OK), -1);
}

static void a_file_is_fetched_once_with_progress(void **state)
{
    (void)state;
    serve((test_route){0});
    assert_downloads();
    assert_true(listener.done == SIZE && listener.total == SIZE && listener.finishes == 1);
    assert_downloads();
    assert_int_equal(test_server_count(server, "GET"), 1);
    assert_string_equal(listener.notes, "");
}

static void the_size_may_be_unknown(void **state)
{
    (void)state;
    download.size = 0;
    serve((test_route){.no_length = true});
    assert_downloads();
    assert_true(listener.total == SIZE && listener.finishes == 1);
}

static void dropped_connections_resume_while_they_make_headway(void **state)
{
    (void)state;
    serve((test_route){.cut_after = SIZE / 10, .times = 1, .no_length = true});
    serve((test_route){.cut_after = SIZE / 10});
    assert_downloads();
    assert_int_equal(test_server_count(server, "GET"), 10);
    assert_int_equal(test_server_count(server, "Range: bytes=900000-"), 1);
}

static void a_server_may_ignore_range(void **state)
{
    (void)state;
    serve((test_route){.cut_after = 1000, .times = 1});
    serve((test_route){.ignore_range = true});
    assert_downloads();
    assert_int_equal(test_server_count(server, "GET"), 2);
}

static void retries_without_headway_are_bounded_and_back_off(void **state)
{
    (void)state;
    serve((test_route){.cut_after = 1000, .ignore_range = true});
    assert_gives_up("run again to resume");
    assert_int_equal(test_server_count(server, "GET"), 5);
    assert_noted(&listener, "in 0.008 s (attempt 5 of 5)");
}

static void passing_errors_are_retried_and_their_pages_dropped(void **state)
{
    (void)state;
    test_server_add(server, (test_route){.status = 503, .times = 1, .body = "busy", .size = 4});
    test_server_add(server, (test_route){.status = 429, .times = 1, .headers = "Retry-After: 0\r\n"});
    test_server_add(server, (test_route){.silent = true, .times = 1});
    serve((test_route){0});
    assert_downloads();
    assert_noted(&listener, "HTTP 429; trying again in 0 s");
    assert_int_equal(test_server_count(server, "Range"), 0);
}

static void lasting_errors_are_not_retried(void **state)
{
    (void)state;
    assert_gives_up("HTTP 404");
    assert_int_equal(test_server_count(server, "GET"), 1);
    assert_int_equal(access(partial, F_OK), -1);
}

static void a_stall_times_out(void **state)
{
    (void)state;
    download.request.timeout_ms = 300;
    serve((test_route){.cut_after = 1000, .stall = true, .times = 1});
    serve((test_route){0});
    assert_downloads();
    assert_noted(&listener, "nothing arrived for 0.3 s");
}

static void wrong_contents_are_discarded(void **state)
{
    (void)state;
    test_server_add(server, (test_route){.body = body + 1, .size = SIZE, .times = 1});
    assert_gives_up(test_string("instead of %s", digest));
    assert_int_equal(access(partial, F_OK), -1);
    test_server_add(server, (test_route){.body = body, .size = SIZE + 1, .times = 1});
    assert_gives_up("more than the 1000000 bytes");
    assert_int_equal(access(partial, F_OK), -1);
    serve((test_route){.status = 206, .headers = "Content-Range: bytes 5-999999/1000000\r\n"});
    assert_gives_up("another range");
}

static void a_damaged_partial_file_is_started_again(void **state)
{
    (void)state;
    serve((test_route){0});
    const size_t sizes[] = {1000, SIZE};
    for (size_t i = 0; i < 2 * RIDGE_COUNT(sizes); i++) {
        download.size = i % 2 ? SIZE : 0;
        test_write(folder, "new/file.incomplete", body + 1, sizes[i / 2]);
        assert_downloads();
        unlink(path);
    }
    assert_noted(&listener, "damaged; starting again");
}

static void a_whole_partial_file_needs_no_request(void **state)
{
    (void)state;
    test_write(folder, "new/file.incomplete", body, SIZE);
    assert_downloads();
    assert_int_equal(test_server_count(server, "GET"), 0);
}

static void the_token_does_not_follow_a_redirect_elsewhere(void **state)
{
    (void)state;
    test_server *other = test_server_start();
    const char *away = test_string("Location: %s\r\n", test_server_url(other, "/blob"));
    test_server_add(
        server,
        (test_route){
            .path = "/file", .status = 307, .headers = "Location: /moved\r\n", .body = "moved", .size = 5});
    test_server_add(server, (test_route){.path = "/moved", .status = 302, .headers = away});
    test_server_add(other, (test_route){.body = body, .size = SIZE, .cut_after = SIZE / 2});
    download.request.token = "hf_example";
    assert_downloads();
    assert_int_equal(test_server_count(server, "Authorization: Bearer hf_example"), 4);
    assert_int_equal(test_server_count(other, "hf_example"), 0);
    assert_int_equal(test_server_count(other, "Range: bytes=500000-"), 1);
    test_server_stop(other);
}

static void redirects_stay_on_http_and_end(void **state)
{
    (void)state;
    const char *local = test_string("Location: file://%s\r\n", test_write(folder, "local", body, SIZE));
    test_server_add(server, (test_route){.status = 302, .headers = local, .times = 1});
    assert_gives_up("\"file\"");
    test_server_add(server, (test_route){.status = 302, .headers = "Location: /file\r\n"});
    assert_gives_up("redirects");
}

static void a_full_disk_is_reported_and_resumed_from(void **state)
{
    (void)state;
    serve((test_route){0});
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
    ridge_error why = {0};
    ridge_status status = ridge_download_file(path, &download, &why);
    setrlimit(RLIMIT_FSIZE, &usual);
    test_check_failure(__FILE__, __LINE__, status, RIDGE_SYSTEM, &why, "cannot write");
    assert_downloads();
    assert_int_equal(test_server_count(server, "Range: bytes=4096-"), 1);
}

static void stop_self(void *user, const char *what, uint64_t done, uint64_t total)
{
    (void)what, (void)done, (void)total;
    ((ridge_progress *)user)->update = NULL;
    raise(SIGSTOP);
}

/* Starts another process, and returns once it has stopped in the middle of the same download. */
static pid_t start_rival(void)
{
    pid_t rival = fork();
    assert_true(rival >= 0);
    if (rival == 0) {
        ridge_progress progress = {.update = stop_self, .user = &progress};
        download.request.progress = &progress;
        _exit((int)ridge_download_file(path, &download, NULL));
    }
    int status;
    assert_int_equal(waitpid(rival, &status, WUNTRACED), rival);
    assert_true(WIFSTOPPED(status));
    assert_int_equal(access(path, F_OK), -1);
    return rival;
}

static void wake_rival(void *user, const char *message)
{
    (void)message;
    kill(*(pid_t *)user, SIGCONT);
}

static void a_second_process_waits_for_the_first(void **state)
{
    (void)state;
    serve((test_route){0});
    pid_t rival = start_rival();
    download.request.progress = &(ridge_progress){.note = wake_rival, .user = &rival};
    assert_downloads();
    int status;
    assert_int_equal(waitpid(rival, &status, 0), rival);
    assert_int_equal(status, 0);
    assert_int_equal(test_server_count(server, "GET"), 1);
}

static void a_killed_download_is_resumed(void **state)
{
    (void)state;
    serve((test_route){0});
    pid_t rival = start_rival();
    kill(rival, SIGKILL);
    waitpid(rival, NULL, 0);
    size_t kept;
    test_read(partial, &kept);
    assert_downloads();
    assert_int_equal(test_server_count(server, test_string("Range: bytes=%zu-", kept)), 1);
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SERVER(a_file_is_fetched_once_with_progress),
        WITH_SERVER(the_size_may_be_unknown),
        WITH_SERVER(dropped_connections_resume_while_they_make_headway),
        WITH_SERVER(a_server_may_ignore_range),
        WITH_SERVER(retries_without_headway_are_bounded_and_back_off),
        WITH_SERVER(passing_errors_are_retried_and_their_pages_dropped),
        WITH_SERVER(lasting_errors_are_not_retried),
        WITH_SERVER(a_stall_times_out),
        WITH_SERVER(wrong_contents_are_discarded),
        WITH_SERVER(a_damaged_partial_file_is_started_again),
        WITH_SERVER(a_whole_partial_file_needs_no_request),
        WITH_SERVER(the_token_does_not_follow_a_redirect_elsewhere),
        WITH_SERVER(redirects_stay_on_http_and_end),
        WITH_SERVER(a_full_disk_is_reported_and_resumed_from),
        WITH_SERVER(a_second_process_waits_for_the_first),
        WITH_SERVER(a_killed_download_is_resumed),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
