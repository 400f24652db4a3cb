/* Every architecture and config feature against Transformers, on tiny models: see tests/reference/tiny.py. */
#include "tests/models/reference.h"
#include "tests/models/tiny.h"

#include <stdlib.h>

static const char *write_case(const json_t *item)
{
    const char *stored = reference_string(item, "stored");
    char *config = json_dumps(json_object_get(item, "config"), 0);
    const char *folder = tiny_write(&(tiny_options){
        .architecture = reference_string(item, "architecture"),
        .config = config,
        .stored = stored ? ridge_format_find(stored) : NULL,
        .shards = (size_t)reference_number(item, "shards"),
        .old_names = json_is_true(json_object_get(item, "old_names")),
    });
    free(config);
    return folder;
}

static void matches_transformers(void **state)
{
    const char *folder = write_case(*state);
    for (ridge_isa isa = RIDGE_ISA_SCALAR; isa < RIDGE_ISA_END; isa = rig_next_isa(isa)) {
        rig r = rig_open(folder, "f32", (ridge_ctx_options){.isa = isa});
        reference_check(&r, *state, SIZE_MAX);
        rig_close(&r);
    }
}

int main(void)
{
    json_t *cases = reference_load("tiny.json");
    size_t count = json_array_size(cases);
    struct CMUnitTest *tests = calloc(count, sizeof *tests);
    if (!tests)
        return 1;
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_array_get(cases, i);
        tests[i] =
            (struct CMUnitTest){reference_string(item, "name"), matches_transformers, .initial_state = item};
    }
    int failures = _cmocka_run_group_tests("architectures", tests, count, NULL, NULL);
    free(tests);
    json_decref(cases);
    return test_exit_status(failures);
}
