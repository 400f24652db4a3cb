/* A decoder's tasks on a tiny model, against each sequence run alone; and the commands that reach them. */
#include "harness/tasks/choice_table.h"
#include "harness/tasks/harm.h"
#include "harness/tasks/intervals.h"
#include "harness/tasks/likelihood.h"
#include "harness/tasks/spool.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"
#include "tests/tasks/loaded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SAMPLES RIDGE_SOURCE_DIR "/harness/tasks/samples/"
static const char prose[] = SAMPLES "prose.txt", reviews[] = SAMPLES "reviews-model-labelled.tsv",
                  questions[] = SAMPLES "questions-model-labelled.csv";

static loaded_model decoder;

static int open_decoder(void **state)
{
    (void)state;
    decoder = loaded_open(tiny_write(NULL), "q4_0", 1);
    return 0;
}

static int close_decoder(void **state)
{
    (void)state;
    loaded_close(&decoder);
    return 0;
}

static const char *write_data(const char *text)
{
    return test_write_text(test_folder(), "my data", text);
}

static quality_task *open_task(task_options options)
{
    quality_task *task;
    options.model = decoder.subject;
    assert_ok(task_open(&task, &options, &err));
    return task;
}

static void refuse(task_options options, const char *words)
{
    quality_task *task;
    options.model = decoder.subject;
    assert_fails(task_open(&task, &options, &err), RIDGE_INVALID, words);
}

/* The last `scored` of the tokens, after the others. */
static likelihood plain_likelihood(const int32_t *ids, size_t count, size_t scored)
{
    static float logits[1024][TINY_DECODER_VOCAB];
    run_alone(logits[0], decoder.runners, ids, count - 1, scored);
    likelihood sum = {.greedy = true};
    for (size_t i = 0; i < scored; i++) {
        double p[TINY_DECODER_VOCAB];
        size_t target = (size_t)ids[count - scored + i];
        sum.greedy &= log_softmax(p, logits[i], TINY_DECODER_VOCAB) == target;
        sum.loss -= p[target];
    }
    return sum;
}

static likelihood plain_continuation(const char *context, const char *continuation)
{
    const char *text = test_string("%s%s", context, continuation);
    ridge_tokens start = tokenize(&decoder, context, strlen(context)),
                 whole = tokenize(&decoder, text, strlen(text));
    memcpy(whole.ids, start.ids, start.count * sizeof *start.ids);
    likelihood sum = plain_likelihood(whole.ids, whole.count, whole.count - start.count);
    ridge_tokens_release(&start);
    ridge_tokens_release(&whole);
    return sum;
}

/* Choices that are equal, that start alike, that are the start of another, and that overflow a batch; in more
 * questions than there are lanes, after a shared start that is longer than a page. */
static void sharing_changes_no_likelihood(void **state)
{
    (void)state;
    const char *preamble = test_string("%070d ", 0), *table = "";
    const char *choices[] = {"xyz", "xyz", "xy", "xyzw", "xq", "x", "y", test_string("xy%0270d", 0)};
    for (size_t i = 0; i < 13; i++) {
        table = test_string("%s{\"context\": \"%zu? \", \"label\": 0, \"choices\": [", table, i * i * i);
        for (size_t c = 0; c < 7; c++)
            table =
                test_string("%s\"%s\"%s", table, choices[(i + c) % (i < 2 ? 8 : 7)], c < 6 ? "," : "]}\n");
    }
    quality_task *task = open_task((task_options){
        .name = "choice", .data = write_data(table), .template = test_string("%s{text}", preamble)});
    const question_set *set = task->state;
    assert_in_range(questions_at_once(set), 2, 12);
    likelihood *got;
    assert_ok(likelihoods_measure(&got, &(task_run){.task = task, .runner = decoder.runners[0], .turns = 1},
                                  set, &err));
    for (size_t i = 0; i < 13; i++) {
        for (size_t c = 0; c < 7; c++) {
            /* The context's last space goes with the choice. */
            likelihood expected = plain_continuation(test_string("%s%zu?", preamble, i * i * i),
                                                     test_string("  %s", choices[(i + c) % (i < 2 ? 8 : 7)]));
            assert_near(got[7 * i + c].loss, expected.loss, 1e-6 * expected.loss);
            assert_true(got[7 * i + c].greedy == expected.greedy);
        }
    }
    free(got);
    task_free(task);
}

/* A random model finds the choice of fewer tokens likelier. A € is one character, and three bytes and tokens:
 * the first choice would also win if it were divided by its bytes. */
static void normalizing_divides_by_characters(void **state)
{
    (void)state;
    double first = plain_continuation("q", " €€").loss, second = plain_continuation("q", " 1234567").loss;
    assert_true(first < second && first / 6 < second / 7 && first / 2 > second / 7);
    quality_task *task = open_task(
        (task_options){.name = "choice", .data = write_data("question,A,B,answer\nq,€€,1234567,A\n")});
    task_scores scores;
    assert_ok(task_score(&scores, NULL, task, decoder.runners, 1, NULL, &err));
    assert_near(metric_of(&scores, "accuracy")->score.value, 1, 0);
    assert_near(metric_of(&scores, "accuracy_norm")->score.value, 0, 0);
    task_free(task);
}

/* expected has each row's choices, with a star before the right one. */
static void expect_table(const char *chars, task_options options, const char *expected, const char *note)
{
    static quality_task task;
    task = (quality_task){.kind = &task_choice, .options = options};
    choice_table table;
    data_text text = {.chars = (char *)chars, .length = strlen(chars), .path = "my data"};
    assert_ok(choice_table_read(&table, &task, &text, &err));
    const char *got = "", *choices[MAX_CHOICES];
    for (size_t item = 0; item < table.count; item++)
        for (size_t i = 0, n = choice_table_row(choices, &table, item); i < n; i++)
            got = test_string("%s%s%s%s", got, i == table.truth[item] ? "*" : "", choices[i],
                              i + 1 < n ? "," : ";");
    assert_string_equal(got, expected);
    assert_int_equal(task.notes.count, note != NULL);
    if (note)
        expect_contains(task.notes.lines[0], note);
    choice_table_release(&table);
}

static void choices_are_read_in_every_form(void **state)
{
    (void)state;
    const task_options plain = {0};
    const char *both = "*x,y;x,y,*z;";
    expect_table("Question;B;A;C;Answer\nq;y;x;;a\nq;y;x;z;C\n", plain, both, NULL);
    expect_table("id\tcontext\tchoice 1\tchoice 2\tchoice 3\tlabel\n7\tq\tx\ty\t\t0\n8\tq\tx\ty\tz\t2\n",
                 plain, both, NULL);
    expect_table("text,option_a,option_b,option_c,gold\nq,x,y,,1\nq,x,y,z,3\n", plain, both,
                 "position from 1");
    expect_table("q,x,y,,x\nq,x,y,z,z\n", (task_options){.no_header = true}, both, NULL);
    expect_table("text,yes,no,label\nq,x,y,1\n", (task_options){.choice_columns = "no,2"}, "y,*x;",
                 "position from 0");
    expect_table("{\"ctx\":\"q\",\"endings\":[\"x \",\"y\"],\"label\":0}\n"
                 "{\"ctx\":\"q\",\"endings\":[\"x\",\"y\",3],\"label\":\"2\"}\n",
                 plain, "*x ,y;x,y,*3;", NULL);
    expect_table("{\"text\":\"q\",\"words\":[\"2\",\"1\",\"0\"],\"label\":2}\n",
                 (task_options){.choice_columns = "words"}, "*2,1,0;", "the text of a choice");
}

static void bad_questions_are_refused(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"text,A,B,label\nq,x,y,0\nq,x,y,2\n", "line 3: the label '2' names none of the choices"},
        {"text,A,B,C,label\nq,x,,z,0\n", "line 2: choice 2 is missing"},
        {"text,A,B,label\nq,x,,0\n", "line 2: choice 2 is missing"},
        {"text,A,B,D,label\nq,x,y,z,0\n", "'D' is out of sequence"},
        {"text,yes,no,label\nq,x,y,0\n", "needs two or more columns of choices"},
        {"{\"text\":\"q\",\"choices\":[\"x\",{}],\"label\":0}", "choice 2 is an array or an object"},
        {test_string("text,A,B,label\n%02100d,x,y,0\n", 0), "takes at most 2048"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++)
        refuse((task_options){.name = "choice", .data = write_data(cases[i][0])}, cases[i][1]);
    refuse((task_options){.name = "choice", .data = questions, .template = "{txet}"}, "needs {text}");
}

static void check_strided(size_t bytes, size_t window, size_t stride)
{
    const char *text = test_string("%0*d\n", (int)bytes - 1, 1234567);
    ridge_tokens tokens = tokenize(&decoder, text, bytes);
    assert_int_equal(tokens.count, bytes);
    double loss = 0;
    size_t n = 0;
    for (size_t begin = 0, covered = 0; covered < bytes; begin += stride) {
        size_t end = ridge_min(begin + window, bytes), scored = end - ridge_max(covered, begin + 1);
        loss += scored ? plain_likelihood(tokens.ids + begin, end - begin, scored).loss : 0;
        n += scored;
        covered = end;
    }
    quality_task *task = open_task((task_options){.name = "perplexity",
                                                  .data = write_data(text),
                                                  .protocol = "strided",
                                                  .window = window,
                                                  .stride = stride});
    task_scores scores;
    assert_ok(task_score(&scores, NULL, task, decoder.runners, 1, NULL, &err));
    assert_int_equal(scores.metrics[0].n, n);
    assert_near(log(scores.metrics[0].score.value), loss / (double)n, 1e-6);
    task_free(task);
    ridge_tokens_release(&tokens);
}

static void strides_score_each_token_once(void **state)
{
    (void)state;
    check_strided(700, 600, 300); /* a window of several steps, and a short last one */
    check_strided(33, 16, 16);    /* a last token alone */
    check_strided(40, 16, 3);
    check_strided(9, 16, 8);
    refuse((task_options){.name = "perplexity", .data = prose, .stride = 8}, "goes with --protocol strided");
    refuse((task_options){.name = "perplexity", .data = prose, .protocol = "hf"}, "unknown --protocol");
    refuse((task_options){.name = "perplexity", .data = prose, .window = 4096}, "too short for a window");
    refuse((task_options){.name = "perplexity", .data = prose, .protocol = "strided", .stride = 1025},
           "would skip");

    /* The residuals are -1 and 1, so the standard error is sqrt(2 * 2) / 4. */
    estimate mean = interval_ratio((double[]){1, 7}, (double[]){1, 3}, 2);
    assert_near(mean.value, 2, 0);
    assert_near(mean.high, 2 + 12.7062047 / 2, 1e-6);
}

static void a_decoder_classifies_by_its_label_words(void **state)
{
    (void)state;
    const char *table = "text,label\n";
    size_t said = 0;
    for (size_t i = 0; i < 26; i++) {
        const char *prompt = test_string("k, j\t%c", (int)('A' + i));
        bool second = plain_continuation(prompt, " j").loss < plain_continuation(prompt, " k").loss;
        said += second;
        table = test_string("%s%c,%s\n", table, (int)('A' + i), second != (i < 2) ? "Spam" : "0");
    }
    assert_in_range(said, 1, 25);
    task_options options = {.name = "classify", .data = write_data(table), .label_words = "ham=k, spam = j"};
    options.template = "{labels}\\t{text}";
    quality_task *task = open_task(options);
    task_scores scores;
    assert_ok(task_score(&scores, NULL, task, decoder.runners, 1, NULL, &err));
    assert_near(metric_of(&scores, "accuracy")->score.value, 24.0 / 26, 1e-12);
    task_free(task);

    options.label_words = NULL;
    refuse(options, "the label '0' tells a decoder nothing");
    options.label_words = "ham=k,spam=k";
    refuse(options, "cannot be told apart");
    options.label_words = "ham,eggs";
    refuse(options, "unknown label 'Spam'");
}

static void a_decoder_is_compared_with_an_encoder(void **state)
{
    (void)state;
    const char *encoder = tiny_write(&(tiny_options){.architecture = "BertForSequenceClassification"});
    const char *data = write_data("text,label\ngood,positive\nbad,0\n");
    expect_contains(
        program_output(RIDGE("eval", decoder.subject.name, "-q", "f32", "-t", "1", "--task", "classify",
                             "--data", data, "--reference", encoder, "--label-words", "bad,good")),
        "Label words: NEGATIVE=bad,POSITIVE=good");
    program_expect_error(RIDGE("eval", encoder, "--task", "classify", "--data", data, "--label-words", "a,b"),
                         2, "are for a decoder");
}

/* The rows of scores. The caller releases them. */
static json_t *score_rows(outcome run, bool ran_first)
{
    json_t *result = parse_json(program_output(run)), *rows = json_object_get(result, "rows"),
           *kept = json_array();
    assert_true(json_is_true(json_object_get(json_object_get(result, "reference"), "ran_first")) ==
                ran_first);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_object_get(json_array_get(rows, i), "task"))
            json_array_append(kept, json_array_get(rows, i));
    json_decref(result);
    return kept;
}

static void running_the_reference_first_changes_no_score(void **state)
{
    (void)state;
    const char *folder = test_folder(), *model = decoder.subject.name;
    assert_int_equal(setenv("TMPDIR", folder, 1), 0);
    const char *tasks[][3] = {{"perplexity", prose, "--protocol=strided"},
                              {"choice", questions, "--seed=0"},
                              {"classify", reviews, "--seed=0"}};
    for (size_t i = 0; i < RIDGE_COUNT(tasks); i++) {
#define EVAL                                                                                                 \
    "eval", model, "-q", "q4_0,f32", "-t1", "--limit=2", "--json=-", "--task", tasks[i][0], "--data",        \
        tasks[i][1], tasks[i][2]
        json_t *together = score_rows(RIDGE(EVAL), false),
               *apart = score_rows(RIDGE(EVAL, "--reference-first"), true);
        assert_non_null(json_object_get(json_array_get(apart, 0), "delta"));
        assert_true(json_equal(together, apart));
        json_decref(together);
        json_decref(apart);
    }

    trace_spool spool;
    assert_fails(spool_open(&spool, (size_t)1 << 30, (size_t)1 << 30, &err), RIDGE_SYSTEM,
                 "GB free; lower --limit");
    assert_ok(spool_open(&spool, 2, 8, &err));
    assert_int_equal(rmdir(folder), 0); /* it is empty even while the file is in use */
    spool_close(&spool);
    program_expect_error(RIDGE("eval", model, "--task", "perplexity", "--data", prose, "--reference-first"),
                         4, "cannot keep the reference's outputs");
    assert_int_equal(unsetenv("TMPDIR"), 0);
}

/* Each tensor's divergence is that of the spliced model run from its first layer, one sequence at a time. */
static void check_harm(loaded_model *model, task_options options, size_t tensors, const char *first_name)
{
    enum {
        SAMPLES_TAKEN = 3,
        MOST = 16
    };
    quality_task *task;
    ridge_splice *splice;
    tensor_harm harms[MOST];
    options.model = model->subject;
    assert_ok(task_open(&task, &options, &err));
    assert_ok(ridge_splice_create(&splice, model->models[0], model->models[1], &err));
    assert_int_equal(ridge_splice_count(splice), tensors);
    assert_string_equal(ridge_splice_at(splice, 0)->name, first_name);
    assert_ok(harm_measure(harms, splice, model->ctx, task, SAMPLES_TAKEN, NULL, &err));

    size_t width = model->subject.info->output_width;
    uint64_t saved = 0;
    for (size_t t = 0; t < tensors; t++) {
        ridge_splice_select(splice, t);
        saved += ridge_splice_at(splice, t)->base_bytes - ridge_splice_at(splice, t)->donor_bytes;
        double sum = 0;
        for (size_t i = 0; i < SAMPLES_TAKEN; i++) {
            static float base[MOST * TINY_DECODER_VOCAB], spliced[MOST * TINY_DECODER_VOCAB];
            ridge_sequence s = task_sequence(task, i * task_get_info(task)->used / SAMPLES_TAKEN);
            run_alone(base, model->runners, s.tokens, s.n_tokens, s.n_outputs);
            run_alone(spliced, &(task_runner){.ctx = model->ctx, .model = ridge_splice_model(splice)},
                      s.tokens, s.n_tokens, s.n_outputs);
            for (size_t row = 0; row < s.n_outputs; row++) {
                double p[TINY_DECODER_VOCAB], q[TINY_DECODER_VOCAB];
                log_softmax(p, base + row * width, width);
                log_softmax(q, spliced + row * width, width);
                for (size_t j = 0; j < width; j++)
                    sum += exp(p[j]) * (p[j] - q[j]) / (double)harms[t].n;
            }
        }
        assert_true(sum > 0);
        assert_near(harms[t].divergence.value, sum, 1e-7);
    }
    assert_int_equal(saved, ridge_model_get_stats(model->models[0])->weight_bytes -
                                ridge_model_get_stats(model->models[1])->weight_bytes);
    ridge_splice_free(splice);
    task_free(task);
}

static void reusing_hidden_states_changes_no_harm(void **state)
{
    (void)state;
    task_options text = {.name = "perplexity", .data = prose, .window = 16};
    check_harm(&decoder, text, 10, "emb");
    loaded_model tied =
        loaded_open(tiny_write(&(tiny_options){.config = "{\"tie_word_embeddings\": true}"}), "q4_0", 1);
    check_harm(&tied, text, 9, "emb+head");
    loaded_close(&tied);
    loaded_model encoder =
        loaded_open(tiny_write(&(tiny_options){.architecture = "BertForSequenceClassification"}), "q4_0", 1);
    check_harm(&encoder, (task_options){.name = "classify", .data = reviews}, 11, "emb");
    loaded_close(&encoder);
}

/* A recipe that changes one tensor does the harm of that tensor. */
static void sensitivity_ranks_what_eval_measures(void **state)
{
    (void)state;
    const char *model = decoder.subject.name,
               *data = write_data(test_string("%.900s", test_read(prose, NULL)));
#define TEXT "-t1", "--task=perplexity", "--data", data, "--window=128", "--json=-"
    json_t *whole = parse_json(program_output(RIDGE("eval", model, "-q", "f32+head=q4_0", TEXT)));
    json_t *ranked = parse_json(program_output(RIDGE("eval", model, "--sensitivity", TEXT)));
    const json_t *rows = json_object_get(ranked, "rows");
    assert_int_equal(json_array_size(rows), 30);
    double before = INFINITY, head = NAN;
    for (size_t i = 0; i < 30; i += 3) {
        double value = json_number_value(json_object_get(json_array_get(rows, i), "value"));
        assert_true(value <= before);
        before = value;
        if (strcmp(json_string_value(json_object_get(json_array_get(rows, i), "tensor")), "head") == 0)
            head = value;
    }
    assert_near(head, row_value(whole, 0, "kl_divergence"), 1e-12);
    json_decref(whole);
    json_decref(ranked);

    expect_contains(program_output(RIDGE("eval", model, "-t1", "--sensitivity", "--data", data, "--limit=2")),
                    "layers.1.ffn_down");
    program_expect_error(RIDGE("eval", model, "--sensitivity", "-q", "f32", "--data", data), 2,
                         "every tensor in the format");
    program_expect_error(RIDGE("eval", model, "--sensitivity", "--task=choice", "--data", questions), 2,
                         "not on choice");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sharing_changes_no_likelihood),
        cmocka_unit_test(normalizing_divides_by_characters),
        cmocka_unit_test(choices_are_read_in_every_form),
        cmocka_unit_test(bad_questions_are_refused),
        cmocka_unit_test(strides_score_each_token_once),
        cmocka_unit_test(a_decoder_classifies_by_its_label_words),
        cmocka_unit_test(a_decoder_is_compared_with_an_encoder),
        cmocka_unit_test(running_the_reference_first_changes_no_score),
        cmocka_unit_test(reusing_hidden_states_changes_no_harm),
        cmocka_unit_test(sensitivity_ranks_what_eval_measures),
    };
    return test_exit_status(cmocka_run_group_tests(tests, open_decoder, close_decoder));
}
