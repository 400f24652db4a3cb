#include "harness/tasks/corpus_source.h"
#include "harness/tasks/kind.h"
#include "kernels/core/common.h"

#define PART(language, split, digest)                                                                        \
    {                                                                                                        \
        .file = "afrisenti/" language "/" split ".tsv",                                                      \
        .source = "afrisenti-semeval/afrisent-semeval-2023/5aec3cfcf87b59f885e98641f72e52182776429d/"        \
                  "data/" language "/" split ".tsv",                                                         \
        .sha256 = (digest), .group = (language)                                                              \
    }

static const dataset test[] = {
    PART("amh", "test", "a3b2425d20af63371c20dd8c5248ffec7317454a7bad513fa58e00de81669819"),
    PART("arq", "test", "e3d32cbc57bb681b20300e2abd58feae802a0e7d0de157e694332911d85a63f0"),
    PART("ary", "test", "1bef08f24090d001c7443c9a90781609901608361dd9a3f8a93dbf3fa68a2417"),
    PART("hau", "test", "29b2193808935c459e323b4434f9d1e1968883eed273617f43510b7127a3fa0a"),
    PART("pcm", "test", "35e94e674b8642f5ee4b2cff32fca9b29821ee8d243ae2b177049a82ae95a4b0"),
    PART("por", "test", "384b639d1afb2aeb90ab3cecf6e53f209426c4aed06102929713d58ffacb1257"),
    PART("swa", "test", "1720b2a4dedce37e64b5820420a5de78caf66eaf2102f9cf276faba3a8261eb1"),
};

static const dataset train[] = {
    PART("amh", "train", "70408ef3dc742039d23347fa8d8ef553a01de4624c67153259d8f5223de84fca"),
    PART("arq", "train", "edeaea0e5e57564428b1b4a17a4429381b3f2fa933000d2a6dddf83573e57745"),
    PART("ary", "train", "9cf4e642bd8425e506192c161e22498e4867c7cc9814ea5bae7e2182b87c9c2b"),
    PART("hau", "train", "0a125f4528d1ae86b112ec5d3d66312fcb154883a5a021c6ab913cd2ce877d87"),
    PART("pcm", "train", "87622392d18358005b046a5f01a966d6c4f96635cdda2a6e6a212ba5b7580647"),
    PART("por", "train", "d094d67da5e826814feddd7fcf23ca531ff6b74b0608919296a5f11f241df9c6"),
    PART("swa", "train", "d0cd654eeb84dae25e3fe8521ac88a1004cdd625e0fe90e7ab9a039a6655e431"),
};

static const char *const classes[] = {"negative", "neutral", "positive", NULL};

static const corpus_source source = {
    .credit = "AfriSenti: Muhammad, Abdulmumin, Ayele, Ousidhoum, Adelani, Yimam et al. (2023) and "
              "native-speaker annotators; CC BY 4.0",
    .classes = classes,
    .group_by = "language",
    .repeats = true,
    .splits = {{"test", test, RIDGE_COUNT(test), corpus_parse_table},
               {"train", train, RIDGE_COUNT(train), corpus_parse_table}},
};

const task_kind task_afrisenti = {
    .name = "afrisenti",
    .summary = "macro F1 on the sentiment of 19,785 tweets in seven languages of Africa",
    .protocol = &classify_protocol,
    .corpus = &source,
    .template = "{text}\\nQuestion: Is this text positive, neutral or negative?\\nAnswer:",
};
