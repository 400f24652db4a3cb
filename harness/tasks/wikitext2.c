#include "harness/tasks/kind.h"

static const dataset test_split = {
    .file = "wikitext-2-raw/wiki.test.raw",
    .source = "DRAGNLabs/LLMHumanModeling/a76c47739e890a857b138b0adc5ca47a10c4c18f/data/wiki.test.raw",
    .sha256 = "173c87a53759e0201f33e0ccf978e510c2042d7f2cb78229d9a50d79b9e7dd08",
    .crlf_sha256 = "e4fbb284c0a4dbd0c912e35ad507efa55d0831f54bc761a23363a4b3ff3e3e90",
    .credit = "WikiText-2: Merity, Xiong, Bradbury, Socher (2016) and Wikipedia contributors; "
              "CC BY-SA 3.0 and GFDL",
};

const task_kind task_wikitext2 = {
    .name = "wikitext2",
    .summary = "a decoder's perplexity on WikiText-2's raw test split",
    .protocol = &perplexity_protocol,
    .data = &test_split,
};
