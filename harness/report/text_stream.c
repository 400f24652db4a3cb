#include "harness/report/text_stream.h"

#include "harness/report/terminal.h"

#include <utf8proc.h>

void text_stream_finish(text_stream *text)
{
    if (text->n_held)
        fputs("\xef\xbf\xbd", text->stream);
    text->n_held = 0;
}

void text_stream_write(text_stream *text, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool continues = ((unsigned char)bytes[i] & 0xc0) == 0x80;
        if (!continues)
            text_stream_finish(text);
        text->held[text->n_held++] = bytes[i];
        const uint8_t *held = (const uint8_t *)text->held;
        if (text->n_held < (size_t)utf8proc_utf8class[*held])
            continue;
        utf8proc_int32_t code;
        if (utf8proc_iterate(held, (utf8proc_ssize_t)text->n_held, &code) > 0) {
            terminal_write_text(text->stream, text->held, text->n_held);
            text->n_held = 0;
        }
        text_stream_finish(text);
    }
}
