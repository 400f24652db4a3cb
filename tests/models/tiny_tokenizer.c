/* The tokenizers of the tiny checkpoints. */
#include "tests/models/tiny.h"
#include "tests/support/support.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>

/* Byte-level BPE spells visible bytes as themselves, and the others as U+0100 onwards. */
static void add_bytes(json_t *vocab)
{
    unsigned hidden = 0;
    for (unsigned byte = 0; byte < 256; byte++) {
        bool visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
        unsigned code = visible ? byte : 0x100 + hidden++;
        const char *token = code < 0x80 ? test_string("%c", code)
                                        : test_string("%c%c", 0xc0 | code >> 6, 0x80 | (code & 0x3f));
        json_object_set_new(vocab, token, json_integer(byte));
    }
}

void tiny_write_bpe(const char *folder)
{
    static const char *const pairs[][2] = {
        {"Ġ", "t"}, {"h", "e"}, {"Ġt", "he"}, {"Ġ", "a"},  {"i", "n"}, {"e", "r"},
        {"o", "n"}, {"r", "e"}, {"Ġ", "s"},   {"n", "d"},  {"Ġ", "o"}, {"Ġa", "nd"},
        {"a", "t"}, {"i", "s"}, {"in", "g"},  {"Ġo", "f"}, {"e", "d"}, {"Ġ", "w"},
    };
    _Static_assert(256 + RIDGE_COUNT(pairs) + 1 == TINY_DECODER_VOCAB, "bytes, merges and the EOS");

    json_t *vocab = json_object(), *merges = json_array();
    add_bytes(vocab);
    for (size_t i = 0; i < RIDGE_COUNT(pairs); i++) {
        json_object_set_new(vocab, test_string("%s%s", pairs[i][0], pairs[i][1]),
                            json_integer(256 + (json_int_t)i));
        json_array_append_new(merges, json_sprintf("%s %s", pairs[i][0], pairs[i][1]));
    }
    json_t *eos =
        json_pack("{s:i, s:s, s:b, s:b, s:b, s:b, s:b}", "id", TINY_DECODER_VOCAB - 1, "content",
                  "<|endoftext|>", "single_word", 0, "lstrip", 0, "rstrip", 0, "normalized", 0, "special", 1);
    json_t *byte_level = json_pack("{s:s, s:b, s:b, s:b}", "type", "ByteLevel", "add_prefix_space", 0,
                                   "trim_offsets", 1, "use_regex", 1);
    json_t *root = json_pack("{s:s, s:[o], s:n, s:O, s:n, s:o, s:{s:s, s:o, s:o}}", "version", "1.0",
                             "added_tokens", eos, "normalizer", "pre_tokenizer", byte_level, "post_processor",
                             "decoder", byte_level, "model", "type", "BPE", "vocab", vocab, "merges", merges);
    assert_int_equal(json_dump_file(root, test_string("%s/tokenizer.json", folder), 0), 0);
    json_decref(root);
}

void tiny_write_wordpiece(const char *folder)
{
    FILE *file = fopen(test_string("%s/vocab.txt", folder), "w");
    if (!file)
        test_fail("cannot write vocab.txt in %s", folder);
    fputs("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n", file);
    for (int c = '!'; c <= '~'; c++)
        if (!isupper(c))
            fprintf(file, "%c\n", c);
    for (int c = '!'; c <= '~'; c++)
        if (islower(c) || isdigit(c))
            fprintf(file, "##%c\n", c);
    fputs("the\nand\nis\nit\nwas\nnot\ngood\nbad\nfilm\nvery\nin\nof\n##ing\n##ed\n", file);
    assert_int_equal(fclose(file), 0);
    test_write_text(folder, "tokenizer_config.json", "{\"do_lower_case\": true}\n");
}
