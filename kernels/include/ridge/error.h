/* Status codes for programs, and a message for people. */
#ifndef RIDGE_ERROR_H
#define RIDGE_ERROR_H

/* Option structs carry this number, so that later releases can add fields. */
#define RIDGE_API_VERSION 1

typedef enum {
    RIDGE_OK = 0,
    RIDGE_INVALID,     /* a bad argument, or a damaged or inconsistent file */
    RIDGE_NOT_FOUND,   /* no such file, model, tensor or name */
    RIDGE_UNSUPPORTED, /* well formed, but needs something that is not implemented or that this CPU lacks */
    RIDGE_NO_MEMORY,
    RIDGE_SYSTEM, /* the disk, the network or the operating system failed */
} ridge_status;

/* Filled by the call that fails. The message is one line with no final full stop. */
typedef struct {
    ridge_status status;
    char message[1024];
} ridge_error;

/* Records a failure in err, which may be NULL. Control characters in the message become '?', since it may
 * quote a file. Arguments may point into err->message, to add context to it. */
__attribute__((format(printf, 3, 4))) void ridge_error_set(ridge_error *err, ridge_status status,
                                                           const char *format, ...);

/* Records a failure and yields its status, which it evaluates twice: return ridge_fail(err, ...). */
#define ridge_fail(err, status, ...) (ridge_error_set((err), (status), __VA_ARGS__), (status))

#endif
