/* Follows docs/plugins.md with its own commands, in a scratch folder and on a tiny model. */
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <ridge/ctx.h>

#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DOCS RIDGE_SOURCE_DIR "/docs/"

/* The next fenced block of that language, or NULL. Moves *at past it. */
static const char *next_block(const char **at, const char *language)
{
    const char *fence = test_string("```%s\n", language), *begin = strstr(*at, fence);
    if (!begin)
        return NULL;
    begin += strlen(fence);
    *at = strstr(begin, "```");
    assert_non_null(*at);
    return test_string("%.*s", (int)(*at - begin), begin);
}

/* Returns all that the script printed. Every command must succeed. */
static const char *run_script(const char *folder, const char *script)
{
    const char *path =
        test_write_text(folder, "script", test_string("cd \"${0%%/*}\"\nexec >log 2>&1\nset -x\n%s", script));
    pid_t child;
    int how;
    assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL, (char **)ARGS("sh", "-e", path), environ), 0);
    assert_int_equal(waitpid(child, &how, 0), child);
    const char *log = test_read(test_string("%s/log", folder), NULL);
    if (how != 0)
        test_fail("a command failed: ...%s", log + strlen(log) - ridge_min(strlen(log), 900));
    return log;
}

static void its_code_is_that_of_the_examples(void **state)
{
    (void)state;
    const char *at = test_read(DOCS "plugins.md", NULL);
    expect_contains(test_read(DOCS "plugins/variant.c", NULL), next_block(&at, "c"));
    expect_contains(test_read(DOCS "plugins/format.c", NULL), next_block(&at, "c"));
    assert_null(next_block(&at, "c"));
}

static void choose_settings(const char *folder)
{
    ridge_ctx *ctx;
    assert_ok(ridge_ctx_create(&ctx, &(ridge_ctx_options){.version = RIDGE_API_VERSION}, &err));
    setenv("BASE", ridge_ctx_select(ctx, RIDGE_KERNEL_GEMM, &ridge_format_f32)->name, 1);
    ridge_ctx_free(ctx);
    assert_int_equal(
        symlink(RIDGE_SOURCE_DIR "/harness/tasks/samples/prose.txt", test_string("%s/text", folder)), 0);
    setenv("TASK", "perplexity --data ../text", 1);
    setenv("MODEL", tiny_write(NULL), 1);
    setenv("PREFIX", test_string("%s/prefix", folder), 1);
    setenv("HF_HUB_OFFLINE", "1", 1);
    unsetenv("DESTDIR");
}

static void its_commands_work(void **state)
{
    (void)state;
    const char *folder = test_folder(), *script = "", *at = test_read(DOCS "plugins.md", NULL);
    assert_int_equal(symlink(RIDGE_BINARY_DIR, test_string("%s/build", folder)), 0);
    choose_settings(folder);
    for (const char *block = next_block(&at, "sh"); block; block = next_block(&at, "sh"))
        script = test_string("%s%s", script, block);
    expect_contains(script, "ridge kernels compare");
    expect_contains(run_script(folder, script), "2 passed, 0 failed");

    json_t *result = parse_json(test_read(test_string("%s/mine/lut4.json", folder), NULL));
    assert_true(row_value(result, 1, "perplexity") > 1);
    json_decref(result);

    /* The mistake that the guide suggests gives the message that it shows. */
    const char *log =
        run_script(folder, "sed 's|i < tile->k;|i < tile->k / 2 * 2;|' mine/variant.c >wrong.c\n"
                           "cc -shared -fPIC -Iprefix/include wrong.c -o wrong.so\n"
                           "prefix/bin/ridge kernels check --plugin wrong.so --filter mine || :");
    at = test_read(DOCS "plugins.md", NULL);
    const char *shown = next_block(&at, "text");
    expect_contains(log, test_string("%.*s", (int)(strlen(shown) - strlen("...\n")), shown));

    /* The program exports every format and layout that the plug-in headers declare. */
    run_script(folder,
               "names=$(cat prefix/include/ridge/format.h prefix/include/ridge/kernel/*.h | grep ^extern |\n"
               "    grep -Eo 'ridge_(format|layout)_[a-z0-9_]+')\n"
               "nm -D --defined-only prefix/bin/ridge >symbols\n"
               "for name in $names; do grep -w $name symbols; done");

    /* Each installed header stands alone, in plain C11. */
    run_script(folder, "cc -std=c11 -Wall -Wextra -Werror -fsyntax-only -Iprefix/include "
                       "prefix/include/ridge/*.h prefix/include/ridge/kernel/*.h");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_code_is_that_of_the_examples),
        cmocka_unit_test(its_commands_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
