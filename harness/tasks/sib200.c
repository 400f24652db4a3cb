#include "harness/tasks/corpus_source.h"
#include "harness/tasks/kind.h"
#include "kernels/core/common.h"

#define PART(language, split, digest)                                                                        \
    {                                                                                                        \
        .file = "sib200/" language "/" split ".tsv",                                                         \
        .source = "dadelani/sib-200/593cea88519930f776c1a4a1980b6a35b39dca57/data/annotated/" language       \
                  "/" split ".tsv",                                                                          \
        .sha256 = (digest), .group = (language)                                                              \
    }

static const dataset test[] = {
    PART("eng_Latn", "test", "fd7012f846f5a8caead1e7419023d64a28351893f3d9c7ebcde4c5481ca5d326"),
    PART("deu_Latn", "test", "c7709a01e81725fd929145787fec51426e3c76be4125b2113b0dfecde9da4b39"),
    PART("fra_Latn", "test", "6ef23d135ee0bde78d907a908dbb5127ab27ee1189b0c2e3db51f328e0707d05"),
    PART("spa_Latn", "test", "971fbbf0ed5e2f4d10953264c9d5ef05d854b654014d3a10b98f50a12443ea41"),
    PART("tur_Latn", "test", "99e45820a77387109f9c6f989be7459881e54a82fcfb743b75b206eb686f0dde"),
    PART("rus_Cyrl", "test", "9e08f02d142687110b580bf75e28ce643289939582190eb986c948f47c35fee7"),
    PART("arb_Arab", "test", "6ee8321b157e9c27e8ad38157ba5e88d085f8449d4a469149a6e1dafb2d26384"),
    PART("hin_Deva", "test", "cf0fa55bb3ed7a146798fa22e6350eae49ae0fb96126e9d84726628b406b55c6"),
    PART("zho_Hans", "test", "0c8771f4f51e6097f5cf4086b5532edfdee5f374c58c441574c0925f55e07f47"),
    PART("jpn_Jpan", "test", "ced64e76311d1e0e4f1d970b98f907daed78abe471a792da58301fb489a07962"),
    PART("kor_Hang", "test", "3effe5191e024624b64a05e493f7010e29aec099d279877f2cfced890d3ccb8d"),
    PART("tha_Thai", "test", "ddf607a911ff853493bc60aef658cbd2bcfef60e90add7af02a207400d092c08"),
};

static const dataset train[] = {
    PART("eng_Latn", "train", "056c2989673d0724cb27edb0d9ee5c6305b2548c17f9fd8f2092f40c98ac0156"),
    PART("deu_Latn", "train", "2c336ae7b65365a2e5c139fdf768c7f229b2faf76678cf0c450d563eecc93a2b"),
    PART("fra_Latn", "train", "a958d94907b591b27f9be4d878efa01d597992cd707d761358424d16c7919350"),
    PART("spa_Latn", "train", "274f9381c0e6cd8eebbe6dc66e04e8fe81866f565435b92204d212c13a6f5bd5"),
    PART("tur_Latn", "train", "a5c8235d89e20d1be01658cf94b3508ab99bbac3ee108c0181f3057659386937"),
    PART("rus_Cyrl", "train", "2c5d092fcd73df8b9bf62d93d5acb9e41482fd827b99a9b24273861054ec033e"),
    PART("arb_Arab", "train", "2daca4520afcc480de58673348cbae3cb180b79eca58e9409a16059f25b12961"),
    PART("hin_Deva", "train", "2cd00a2b1d0f3259a3ed5a7c349f91f8eb73d23e06001b51486b37d684e8fe47"),
    PART("zho_Hans", "train", "76e5b0b6a3e8f8249d0574b8574b00a7cf625f00d0ac681cfe2db43dffcc3000"),
    PART("jpn_Jpan", "train", "26ee8f4522cbc9ebed26e51818df33171646e54160c40c3388ddcf10d2145df6"),
    PART("kor_Hang", "train", "22daffa05f1f74ce0580fc6e62ab20c69f29f768832fc975a8211d1cc158d71d"),
    PART("tha_Thai", "train", "632daf37bbb370f1442c6116090ffd5b998f1409c8ca5ce037cde39b253c4771"),
};

static const char *const classes[] = {"science/technology", "travel",    "politics", "sports", "health",
                                      "entertainment",      "geography", NULL};

static ridge_status parse(const corpus_file *file, ridge_error *err)
{
    return corpus_parse_translations(file, "index_id", err);
}

static const corpus_source source = {
    .credit = "SIB-200: Adelani, Liu, Shen, Vassilyev, Alabi, Mao, Gao, Lee (2023) and annotators; sentences "
              "from FLORES-200, by the NLLB Team and its translators; CC BY-SA 4.0",
    .classes = classes,
    .group_by = "language",
    .splits = {{"test", test, RIDGE_COUNT(test), parse}, {"train", train, RIDGE_COUNT(train), parse}},
};

const task_kind task_sib200 = {
    .name = "sib200",
    .summary = "macro F1 on the topics of 204 sentences, each in twelve languages",
    .protocol = &classify_protocol,
    .corpus = &source,
    .template = "Topics: {labels}\\nText: {text}\\nTopic:",
};
