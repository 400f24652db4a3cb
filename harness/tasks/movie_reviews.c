/* The polarity data set v2.0 has no split, but ten folds of 200 reviews. The last two are held out. */
#include "harness/tasks/corpus_source.h"
#include "harness/tasks/kind.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

enum {
    PER_LABEL = 1000,
    FIRST_HELD_OUT = 800,
    LONGEST_REVIEW = 1 << 15
};

static const dataset archive = {
    .file = "movie-reviews/movie_reviews.zip",
    .source = "nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora/movie_reviews.zip",
    .sha256 = "a41211ae685019137410268134db6a1a14428c89b671eb83056151a878539008",
};

static const char *const classes[] = {"negative", "positive", NULL};

/* In the archive each label's folder is followed by its reviews, in the order of their numbers. */
static ridge_status add_review(const corpus_file *file, zip_t *zip, size_t label, size_t number,
                               ridge_error *err)
{
    size_t index = 2 + label * (PER_LABEL + 1) + number;
    char start[64], text[LONGEST_REVIEW];
    snprintf(start, sizeof start, "movie_reviews/%.3s/cv%03zu_", classes[label], number);
    const char *name = zip_get_name(zip, index, 0);
    zip_file_t *entry =
        name && strncmp(name, start, strlen(start)) == 0 ? zip_fopen_index(zip, index, 0) : NULL;
    zip_int64_t length = entry ? zip_fread(entry, text, sizeof text) : -1;
    if (entry)
        zip_fclose(entry);
    if (length <= 0 || length == LONGEST_REVIEW)
        return ridge_fail(err, RIDGE_INVALID, "%s: cannot read %s*.txt", file->path, start);
    text[length] = '\0';
    return corpus_add(file, (corpus_row){.text = text, .label = classes[label], .line = index + 1}, err);
}

static ridge_status add_reviews(const corpus_file *file, size_t first, size_t end, ridge_error *err)
{
    zip_source_t *bytes = zip_source_buffer_create(file->bytes, file->size, 0, NULL);
    zip_t *zip = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, NULL) : NULL;
    if (!zip) {
        zip_source_free(bytes);
        return ridge_fail(err, RIDGE_INVALID, "%s: cannot open the archive", file->path);
    }
    ridge_status status = RIDGE_OK;
    for (size_t i = 2 * first; i < 2 * end && status == RIDGE_OK; i++)
        status = add_review(file, zip, i % 2, i / 2, err);
    zip_discard(zip);
    return status;
}

static ridge_status parse_test(const corpus_file *file, ridge_error *err)
{
    return add_reviews(file, FIRST_HELD_OUT, PER_LABEL, err);
}

static ridge_status parse_train(const corpus_file *file, ridge_error *err)
{
    return add_reviews(file, 0, FIRST_HELD_OUT, err);
}

static const corpus_source source = {
    .credit = "Polarity dataset v2.0: Bo Pang and Lillian Lee (2004); the reviewers of "
              "rec.arts.movies.reviews; CC BY 4.0, as NLTK states it",
    .classes = classes,
    .splits = {{"test", &archive, 1, parse_test}, {"train", &archive, 1, parse_train}},
};

const task_kind task_movie_reviews = {
    .name = "movie-reviews",
    .summary = "macro F1 on the sentiment of 400 long reviews",
    .protocol = &classify_protocol,
    .corpus = &source,
    .template = "{text}\\nQuestion: Is this review positive or negative?\\nAnswer:",
};
