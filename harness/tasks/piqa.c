#include "harness/tasks/kind.h"

#define SOURCE "ybisk/ybisk.github.io/21edab439af693b961be2f069e8690a88d3b4e37/piqa/data/"

static const dataset answers = {
    .file = "piqa/valid-labels.lst",
    .source = SOURCE "valid-labels.lst",
    .sha256 = "b4192dc3a2a0363d9d60ccf79800cbbe2f32ebb17726efdde6970e0b8131bceb",
};

static const dataset validation_split = {
    .file = "piqa/valid.jsonl",
    .source = SOURCE "valid.jsonl",
    .sha256 = "93503cc97c679e459b065c3d13e848282e44b2a25213985bed3e5d458abef72d",
    .credit = "PIQA: Bisk, Zellers, Le Bras, Gao, Choi (2020) and their crowd annotators; AFL-3.0",
    .answers = &answers,
};

const task_kind task_piqa = {
    .name = "piqa",
    .summary = "a decoder's accuracy on PIQA's 1,838 validation questions",
    .protocol = &choice_protocol,
    .data = &validation_split,
    .template = "Question: {text}\\nAnswer:",
};
