#include "harness/tasks/corpus_source.h"
#include "harness/tasks/kind.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

#define PART(name, digest, labels)                                                                           \
    {                                                                                                        \
        .file = "umsab/" name ".txt",                                                                        \
        .source =                                                                                            \
            "cardiffnlp/xlm-t/874214d64d96599eb869a033c22ec2cc57d19256/data/sentiment/all/" name ".txt",     \
        .sha256 = (digest), .answers = (labels)                                                              \
    }

static const dataset test_labels =
    PART("test_labels", "6339cc8303c154a0452c65117afa312ebccc20f5a04626445983bf92bfe95118", NULL);
static const dataset test =
    PART("test_text", "f71ffa0cd10d0f78d3c8135a7d2bcbc3354491c9f0173cbac09cb280c9a0a8d1", &test_labels);
static const dataset train_labels =
    PART("train_labels", "babf4208da1c695931a62b6dc2a8896d8a95b2e189b496f5f58aa5f5c60e2c74", NULL);
static const dataset train =
    PART("train_text", "5db6f720250a16e76a7de1eb417497ce3bbcee9b28ed2733d644f8c310df9603", &train_labels);
static const dataset val_labels =
    PART("val_labels", "5dfe2066be3ce47afd96b72809f31c8a329fb56e7dc4085f95d97b39aae5d6c2", NULL);
static const dataset val =
    PART("val_text", "53008461465ff197d2ece6cce26b87137c4b81eb7b97e04307a59ec785c1d73d", &val_labels);

static const char *const classes[] = {"negative", "neutral", "positive", NULL};

/* The test and validation files are equal blocks of these. The training file is shuffled, and does not say.
 */
static const char *const languages[] = {"arabic", "english", "french",     "german",
                                        "hindi",  "italian", "portuguese", "spanish"};

static ridge_status label_rows(const corpus_file *file, char *labels, ridge_error *err)
{
    corpus *texts = file->into;
    for (size_t i = 0; i < texts->count; i++) {
        corpus_row *row = &texts->rows[i];
        if (!labels || row->line != i + 1)
            return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: no text or no label", file->path, i + 1);
        row->label = corpus_keep(texts, strsep(&labels, "\n"));
        if (!row->label)
            return ridge_out_of_memory(err);
        if (file->data != &train)
            row->group = languages[i * RIDGE_COUNT(languages) / texts->count];
    }
    return RIDGE_OK;
}

static ridge_status parse(const corpus_file *file, ridge_error *err)
{
    char *labels, path[PATH_MAX];
    size_t size;
    RIDGE_TRY(corpus_parse_lines(file, err));
    RIDGE_TRY(task_read_dataset(&labels, &size, path, file->options, file->data->answers, err));
    ridge_status status = label_rows(file, labels, err);
    free(labels);
    return status;
}

static const corpus_source source = {
    .credit = "UMSAB: Barbieri, Espinosa Anke, Camacho-Collados (2022), from the sets of Rosenthal et al., "
              "Benamara et al., Cieliebak et al., Patra et al., Barbieri et al., Brum and Nunes, Díaz "
              "Galiano et al.; each set's terms and Twitter's rules apply",
    .classes = classes,
    .group_by = "language",
    .repeats = true,
    .splits = {{"test", &test, 1, parse}, {"train", &train, 1, parse}, {"val", &val, 1, parse}},
};

const task_kind task_umsab = {
    .name = "umsab",
    .summary = "macro F1 on the sentiment of 6,960 tweets in eight languages",
    .protocol = &classify_protocol,
    .corpus = &source,
    .template = "{text}\\nQuestion: Is this text positive, neutral or negative?\\nAnswer:",
};
