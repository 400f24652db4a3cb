#include "harness/tasks/text.h"

#include "kernels/core/common.h"

#include <ctype.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const char *marked_encoding(const char *bytes, size_t size)
{
    if (size >= 4 && (memcmp(bytes, "\xff\xfe\0\0", 4) == 0 || memcmp(bytes, "\0\0\xfe\xff", 4) == 0))
        return "UTF-32";
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return "UTF-16";
    return NULL;
}

/* A later bad byte in a file that starts as UTF-8 is damage, not another encoding. */
static bool starts_as_utf8(const char *bytes, size_t size)
{
    size_t i = 0;
    while (i < size && (unsigned char)bytes[i] < 0x80)
        i++;
    int32_t character;
    return i == size || utf8proc_iterate((const uint8_t *)bytes + i, (ssize_t)(size - i), &character) > 0;
}

/* Drops a BOM and makes every line end an LF. Returns the number of the last line. */
static size_t normalize(data_text *text)
{
    char *chars = text->chars;
    size_t kept = 0, line = 1;
    for (size_t i = strncmp(chars, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; i < text->length; i++) {
        char c = chars[i];
        if (c == '\r') {
            text->had_cr = true;
            i += chars[i + 1] == '\n';
            c = '\n';
        }
        line += c == '\n';
        chars[kept++] = c;
    }
    chars[kept] = '\0';
    text->length = kept;
    return line;
}

/* Converts as far as the bytes allow, and tells how many were left. */
static ridge_status convert(data_text *out, size_t *left, const char *bytes, size_t size,
                            const char *encoding, ridge_error *err)
{
    size_t room = 4 * size; /* no byte becomes more than one character */
    out->chars = calloc(room + 1, 1);
    if (!out->chars)
        return ridge_out_of_memory(err);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return ridge_fail(err, RIDGE_INVALID, "unknown --encoding '%s'; 'iconv -l' lists the names",
                          encoding);
    char *from = (char *)bytes, *to = out->chars;
    *left = size;
    iconv(converter, &from, left, &to, &room);
    iconv(converter, NULL, NULL, &to, &room);
    iconv_close(converter);
    out->length = (size_t)(to - out->chars);
    return RIDGE_OK;
}

ridge_status text_decode(data_text *out, task_notes *notes, const char *bytes, size_t size, const char *path,
                         const char *encoding, ridge_error *err)
{
    *out = (data_text){.path = path};
    if (size >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return ridge_fail(err, RIDGE_INVALID,
                          "%s is a workbook or a ZIP archive; save its data as text or CSV", path);
    if (!encoding)
        encoding = marked_encoding(bytes, size);
    if (!encoding && !starts_as_utf8(bytes, size)) {
        encoding = "Windows-1252";
        task_note(notes, "%s is not UTF-8 and was read as Windows-1252; --encoding names another", path);
    }
    if (!encoding)
        encoding = "UTF-8";

    size_t left;
    RIDGE_TRY(convert(out, &left, bytes, size, encoding, err));
    bool has_nul = strlen(out->chars) < out->length;
    out->length = strlen(out->chars);
    size_t line = normalize(out);
    if (has_nul)
        return ridge_fail(
            err, RIDGE_INVALID,
            "%s, line %zu: a NUL byte is not text; if the file is UTF-16, pass --encoding UTF-16LE", path,
            line);
    if (left > 0)
        return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: not valid %s; --encoding names another encoding",
                          path, line, encoding);
    if (strspn(out->chars, " \t\n") == out->length)
        return ridge_fail(err, RIDGE_INVALID, "%s is empty", path);
    return RIDGE_OK;
}

bool text_same_name(const char *a, const char *b)
{
    char *folded_a = (char *)utf8proc_NFKC_Casefold((const uint8_t *)a);
    char *folded_b = (char *)utf8proc_NFKC_Casefold((const uint8_t *)b);
    bool same = strcmp(folded_a ? folded_a : a, folded_b ? folded_b : b) == 0;
    free(folded_a);
    free(folded_b);
    return same;
}

bool text_whole_number(size_t *out, const char *text)
{
    char number[40];
    size_t length = strlen(text);
    if (length >= sizeof number || !isdigit((unsigned char)*text) || strspn(text, "0123456789.,eE+") < length)
        return false;
    memcpy(number, text, length + 1);
    char *comma = strchr(number, ',');
    if (comma && strlen(comma + 1) == 3) /* 1,000 may be one or a thousand */
        return false;
    if (comma)
        *comma = '.';
    char *end;
    double value = strtod(number, &end);
    if (*end || value > 1e9 || value != floor(value))
        return false;
    *out = (size_t)value;
    return true;
}

int text_excerpt(const char *text)
{
    size_t length = strnlen(text, 60);
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}
