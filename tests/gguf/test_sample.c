/* A real file: Andrej Karpathy's stories260K, converted by ggml-org. It is a Llama 2 with a SentencePiece
 * vocabulary.
 */
#include "tests/harness/program.h"

static void it_tells_the_story_that_llama_cpp_gets(void **state)
{
    (void)state;
    const char *model = test_data_file("format-samples/stories260K.gguf");
    const char *copy = test_string("%s/copy.gguf", test_folder());
    const char *story =
        ", there was a little girl named Lily. She loved to play outside in the park. One day,\n";
    assert_string_equal(program_output(RIDGE("run", model, "--prompt", "Once upon a time", "-n", "30")),
                        story);
    program_output(RIDGE("quantize", model, "-q", "f16", "-o", copy));
    assert_string_equal(program_output(RIDGE("run", copy, "--prompt", "Once upon a time", "-n", "30")),
                        story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_tells_the_story_that_llama_cpp_gets)};
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
