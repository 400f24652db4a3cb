#include "kernels/core/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ridge_error_set(ridge_error *err, ridge_status status, const char *format, ...)
{
    if (!err)
        return;
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    for (char *c = message; *c; c++)
        if ((unsigned char)*c < 0x20 || *c == 0x7f)
            *c = '?';
    memcpy(err->message, message, strlen(message) + 1);
    err->status = status;
}

void ridge_list_append(char *list, size_t size, const char *item)
{
    size_t used = strlen(list);
    snprintf(list + used, size - used, "%s%s", used ? ", " : "", item);
}
