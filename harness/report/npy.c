#include "harness/report/npy.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "floats are written as they lie in memory");

void npy_write_header(FILE *stream, size_t rows, size_t columns)
{
    /* The magic string, the version, and the length of the text that takes the header to 128 bytes. */
    enum {
        TEXT_BYTES = 118
    };
    static const unsigned char start[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, TEXT_BYTES, 0};
    char shape[48];
    if (rows)
        snprintf(shape, sizeof shape, "%zu, %zu", rows, columns);
    else
        snprintf(shape, sizeof shape, "%zu,", columns);
    char text[TEXT_BYTES];
    snprintf(text, sizeof text, "{'descr': '<f4', 'fortran_order': False, 'shape': (%s), }", shape);
    fwrite(start, 1, sizeof start, stream);
    fprintf(stream, "%-*s\n", TEXT_BYTES - 1, text);
}
