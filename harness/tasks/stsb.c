#include "harness/tasks/corpus_source.h"
#include "harness/tasks/kind.h"

static const dataset test = {
    .file = "stsb/stsb-en-test.csv",
    .source = "PhilipMay/stsb-multi-mt/30de0dec4ee199b7f42351d3f1a0b19592955385/data/stsb-en-test.csv",
    .sha256 = "11523b625219e94e9ca05d2816b5f02cac1614c5894fe657376fa0806378d053",
};

static const dataset dev = {
    .file = "stsb/stsb-en-dev.csv",
    .source = "PhilipMay/stsb-multi-mt/30de0dec4ee199b7f42351d3f1a0b19592955385/data/stsb-en-dev.csv",
    .sha256 = "d29586e96558c4eb52cf5ea5d14e9c24d3bf0e44f111b017caba43a5adc33226",
};

static ridge_status parse(const corpus_file *file, ridge_error *err)
{
    corpus_file bare = *file;
    bare.options = &(task_options){.no_header = true};
    bare.form = CORPUS_SCORED_PAIRS;
    return corpus_parse_table(&bare, err);
}

static const corpus_source source = {
    .credit =
        "STS Benchmark: Cer, Diab, Agirre, Lopez-Gazpio, Specia (2017), the SemEval STS organisers and their "
        "crowd annotators; CSV form by Philip May; scores CC BY-SA 4.0, texts under their sources' terms",
    .splits = {{"test", &test, 1, parse}, {"dev", &dev, 1, parse}},
};

const task_kind task_stsb = {
    .name = "stsb",
    .summary = "Spearman's correlation on the STS Benchmark's 1,379 test pairs",
    .protocol = &similarity_protocol,
    .corpus = &source,
};
