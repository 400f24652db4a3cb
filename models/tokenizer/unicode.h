/* Reading UTF-8 that is known to be valid, and the character classes of the `tokenizers` library. */
#ifndef RIDGE_TOKENIZER_UNICODE_H
#define RIDGE_TOKENIZER_UNICODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <utf8proc.h>

static inline bool ridge_utf8_continues(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The character at *at, which moves past it. */
static inline int32_t ridge_utf8_next(const char *bytes, size_t *at)
{
    int32_t c = (unsigned char)bytes[(*at)++];
    if (c < 0x80)
        return c;
    int more = c < 0xe0 ? 1 : c < 0xf0 ? 2 : 3;
    for (c &= 0x3f >> more; more > 0; more--)
        c = c << 6 | (bytes[(*at)++] & 0x3f);
    return c;
}

/* The character before *at, which moves to its start. */
static inline int32_t ridge_utf8_previous(const char *bytes, size_t *at)
{
    do
        --*at;
    while (ridge_utf8_continues(bytes[*at]));
    size_t start = *at;
    return ridge_utf8_next(bytes, &start);
}

/* Writes a character, and returns its length. */
static inline size_t ridge_utf8_put(char bytes[4], int32_t c)
{
    return (size_t)utf8proc_encode_char(c, (utf8proc_uint8_t *)bytes);
}

static inline bool ridge_between(int32_t c, int32_t first, int32_t last)
{
    return c >= first && c <= last;
}

static inline bool ridge_in_categories(int32_t c, utf8proc_category_t first, utf8proc_category_t last)
{
    utf8proc_category_t category = utf8proc_category(c);
    return category >= first && category <= last;
}

/* `tokenizers` takes marks and punctuation from Unicode 8. These characters have changed category since. */
static inline utf8proc_category_t ridge_unicode8_category(int32_t c)
{
    switch (c) {
    case 0x166d:
    case 0x111c9:
        return UTF8PROC_CATEGORY_PO;
    case 0x1734:
    case 0x1171e:
        return UTF8PROC_CATEGORY_MN;
    case 0x1885:
    case 0x1886:
        return UTF8PROC_CATEGORY_LO;
    case 0x1cf2:
    case 0x1cf3:
    case 0xa9bd:
        return UTF8PROC_CATEGORY_MC;
    default:
        return utf8proc_category(c);
    }
}

/* Unicode's White_Space. */
static inline bool ridge_is_space(int32_t c)
{
    if (c <= 0x85)
        return c == ' ' || ridge_between(c, '\t', '\r') || c == 0x85;
    return ridge_in_categories(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

static inline bool ridge_is_number(int32_t c)
{
    if (c < 0x80)
        return ridge_between(c, '0', '9');
    return ridge_in_categories(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

/* ASCII's symbols count as punctuation; other symbols do not. */
static inline bool ridge_is_punctuation(int32_t c)
{
    if (c < 0x80)
        return ridge_between(c, '!', '~') && !ridge_between(c | 0x20, 'a', 'z') && !ridge_is_number(c);
    utf8proc_category_t category = ridge_unicode8_category(c);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

/* \w of Unicode regular expressions: letters (enclosed ones too), marks, digits, connectors and joiners. */
static inline bool ridge_is_word(int32_t c)
{
    return ridge_in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           utf8proc_category(c) == UTF8PROC_CATEGORY_PC || ridge_between(c, 0x200c, 0x200d) ||
           ridge_between(c, 0x24b6, 0x24e9) || ridge_between(c, 0x1f130, 0x1f149) ||
           ridge_between(c, 0x1f150, 0x1f169) || ridge_between(c, 0x1f170, 0x1f189);
}

/* The ranges of `tokenizers`, which leave out the first 256 characters of CJK Extension E. */
static inline bool ridge_is_ideograph(int32_t c)
{
    return c >= 0x3400 &&
           (c <= 0x4dbf || ridge_between(c, 0x4e00, 0x9fff) || ridge_between(c, 0xf900, 0xfaff) ||
            ridge_between(c, 0x20000, 0x2a6df) || ridge_between(c, 0x2a700, 0x2b81f) ||
            ridge_between(c, 0x2b920, 0x2ceaf) || ridge_between(c, 0x2f800, 0x2fa1f));
}

#endif
