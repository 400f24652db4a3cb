/* An HTTP server on loopback that misbehaves to order. Link ridge_test_http. */
#ifndef RIDGE_TESTS_HTTP_SERVER_H
#define RIDGE_TESTS_HTTP_SERVER_H

#include <stdbool.h>
#include <stddef.h>

/* A request gets the first route that matches it and is not used up, or else a bare 404. */
typedef struct {
    const char *path;    /* NULL for any */
    const char *method;  /* NULL for any */
    unsigned times;      /* how many requests it answers; 0 for all */
    int status;          /* 0 for 200, or for 206 or 416 when a range is asked for */
    const char *headers; /* lines that each end with \r\n, or NULL */
    const void *body;
    size_t size;
    size_t cut_after; /* sends only that many bytes of the body; 0 for all */
    bool silent;      /* sends nothing, not even a status */
    bool stall;       /* then stays connected until the client gives up */
    bool ignore_range, no_length;
} test_route;

typedef struct test_server test_server;

/* Serves one connection at a time on a thread of its own. */
test_server *test_server_start(void);
void test_server_stop(test_server *server);

/* "http://127.0.0.1:PORT" and then path. It lives until the test program ends. */
const char *test_server_url(const test_server *server, const char *path);

/* What the route points to is borrowed. */
void test_server_add(test_server *server, test_route route);

/* Forgets the routes and the requests. */
void test_server_reset(test_server *server);

/* How many requests held these words in their first line or headers, such as "GET /a" or "Range: bytes=5-".
 */
size_t test_server_count(test_server *server, const char *words);

#endif
