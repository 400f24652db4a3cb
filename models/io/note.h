/* How the library, which never prints, tells its caller something. */
#ifndef RIDGE_IO_NOTE_H
#define RIDGE_IO_NOTE_H

#include <ridge/progress.h>

/* Passes one line to progress->note, if there is one. */
__attribute__((format(printf, 2, 3))) void ridge_note(const ridge_progress *progress, const char *format,
                                                      ...);

#endif
