/* Reading a model's small JSON files. */
#ifndef RIDGE_IO_JSON_H
#define RIDGE_IO_JSON_H

#include <ridge/error.h>

#include <jansson.h>

/* Parses a file that holds one object; the caller releases it with json_decref(). Every number is read as a
 * real, since tokenizer configs hold integers of 31 digits. A missing file is RIDGE_NOT_FOUND. */
ridge_status ridge_json_load(json_t **out, const char *path, ridge_error *err);

/* The same for text in memory; path is for messages. */
ridge_status ridge_json_parse(json_t **out, const char *text, size_t size, const char *path,
                              ridge_error *err);

#endif
