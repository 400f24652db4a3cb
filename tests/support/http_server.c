#include "tests/support/http_server.h"

#include "tests/support/support.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_ROUTES = 64,
    MAX_REQUESTS = 256,
    REQUEST_BYTES = 2048
};

struct test_server {
    int listener;
    unsigned port;
    pthread_t thread;
    sem_t running;         /* so that a test never forks while the thread is starting */
    pthread_mutex_t mutex; /* over the rest */
    test_route routes[MAX_ROUTES];
    unsigned uses[MAX_ROUTES];
    char requests[MAX_REQUESTS][REQUEST_BYTES];
    size_t n_routes, n_requests;
};

static bool read_request(char request[REQUEST_BYTES], int client)
{
    for (size_t used = 0; !strstr(request, "\r\n\r\n");) {
        ssize_t got = recv(client, request + used, REQUEST_BYTES - 1 - used, 0);
        if (got <= 0)
            return false;
        used += (size_t)got;
    }
    return true;
}

static test_route record_and_route(test_server *server, const char request[REQUEST_BYTES])
{
    char method[16] = "", path[1024] = "";
    sscanf(request, "%15s %1023s", method, path);
    test_route found = {.status = 404};
    pthread_mutex_lock(&server->mutex);
    if (server->n_requests == MAX_REQUESTS)
        abort(); /* the client is in a loop */
    memcpy(server->requests[server->n_requests++], request, REQUEST_BYTES);
    for (size_t i = 0; i < server->n_routes; i++) {
        const test_route *route = &server->routes[i];
        if ((route->path && strcmp(route->path, path) != 0) ||
            (route->method && strcmp(route->method, method) != 0) ||
            (route->times && server->uses[i] == route->times))
            continue;
        server->uses[i]++;
        found = *route;
        break;
    }
    pthread_mutex_unlock(&server->mutex);
    return found;
}

static void respond(int client, const char *request, const test_route *route)
{
    static const char range_header[] = "Range: bytes=";
    const char *range = route->status || route->ignore_range ? NULL : strstr(request, range_header);
    size_t from = range ? ridge_min(strtoul(range + strlen(range_header), NULL, 10), route->size) : 0;
    size_t bytes = route->size - from;
    int status = route->status ? route->status : !range ? 200 : bytes ? 206 : 416;

    char head[4096], length[64] = "", part[128] = "";
    if (!route->no_length)
        snprintf(length, sizeof length, "Content-Length: %zu\r\n", bytes);
    if (range && bytes)
        snprintf(part, sizeof part, "Content-Range: bytes %zu-%zu/%zu\r\n", from, route->size - 1,
                 route->size);
    snprintf(head, sizeof head, "HTTP/1.1 %d Mock\r\nConnection: close\r\n%s%s%s\r\n", status, length, part,
             route->headers ? route->headers : "");
    send(client, head, strlen(head), MSG_NOSIGNAL);
    if (route->cut_after)
        bytes = ridge_min(bytes, route->cut_after);
    if (bytes && strncmp(request, "HEAD ", 5) != 0)
        send(client, (const char *)route->body + from, bytes, MSG_NOSIGNAL);
}

static void *serve(void *user)
{
    test_server *server = user;
    sem_post(&server->running);
    for (int client; (client = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(client)) {
        char request[REQUEST_BYTES] = "";
        if (!read_request(request, client))
            continue;
        test_route route = record_and_route(server, request);
        if (!route.silent)
            respond(client, request, &route);
        if (route.stall)
            recv(client, request, 1, 0);
        shutdown(client, SHUT_WR); /* a forked child may hold the socket too */
    }
    return NULL;
}

test_server *test_server_start(void)
{
    test_server *server = calloc(1, sizeof *server);
    if (!server)
        test_fail("out of memory");
    setenv("no_proxy", "127.0.0.1", 1);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t bytes = sizeof address;
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(server->listener, (struct sockaddr *)&address, bytes), 0);
    assert_int_equal(listen(server->listener, 16), 0);
    assert_int_equal(getsockname(server->listener, (struct sockaddr *)&address, &bytes), 0);
    server->port = ntohs(address.sin_port);
    pthread_mutex_init(&server->mutex, NULL);
    sem_init(&server->running, 0, 0);
    assert_int_equal(pthread_create(&server->thread, NULL, serve, server), 0);
    sem_wait(&server->running);
    return server;
}

void test_server_stop(test_server *server)
{
    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    close(server->listener);
    pthread_mutex_destroy(&server->mutex);
    sem_destroy(&server->running);
    free(server);
}

const char *test_server_url(const test_server *server, const char *path)
{
    return test_string("http://127.0.0.1:%u%s", server->port, path);
}

void test_server_add(test_server *server, test_route route)
{
    assert_true(server->n_routes < MAX_ROUTES);
    pthread_mutex_lock(&server->mutex);
    server->uses[server->n_routes] = 0;
    server->routes[server->n_routes++] = route;
    pthread_mutex_unlock(&server->mutex);
}

void test_server_reset(test_server *server)
{
    pthread_mutex_lock(&server->mutex);
    server->n_routes = server->n_requests = 0;
    pthread_mutex_unlock(&server->mutex);
}

size_t test_server_count(test_server *server, const char *words)
{
    size_t count = 0;
    pthread_mutex_lock(&server->mutex);
    for (size_t i = 0; i < server->n_requests; i++)
        count += strstr(server->requests[i], words) != NULL;
    pthread_mutex_unlock(&server->mutex);
    return count;
}
