#include "models/io/hub_client.h"

#include "kernels/core/common.h"
#include "models/io/download.h"
#include "models/io/file.h"
#include "models/io/note.h"
#include "models/io/sha256.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    ASK_ATTEMPTS = 4,
    LONGEST_TIMEOUT_S = 3600
};

/* The path that a variable names, with a leading ~ expanded, or else folder/name. */
static ridge_status path_setting(char path[PATH_MAX], const char *variable, const char *folder,
                                 const char *name, ridge_error *err)
{
    const char *value = ridge_getenv(variable), *home = ridge_getenv("HOME");
    if (value && home && strncmp(value, "~/", 2) == 0)
        return ridge_path(path, err, "%s%s", home, value + 1);
    if (value)
        return ridge_path(path, err, "%s", value);
    return folder ? ridge_path(path, err, "%s/%s", folder, name) : ridge_cache_folder(path, name, err);
}

static bool flag_setting(const char *variable)
{
    const char *value = ridge_getenv(variable);
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "on") == 0);
}

static ridge_status timeout_setting(unsigned *ms, const char *variable, ridge_error *err)
{
    const char *value = ridge_getenv(variable);
    if (!value)
        return RIDGE_OK;
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds > 0))
        return ridge_fail(err, RIDGE_INVALID, "%s is '%s'; set it to a number of seconds", variable, value);
    *ms = (unsigned)(1000 * (seconds < LONGEST_TIMEOUT_S ? seconds : LONGEST_TIMEOUT_S));
    return RIDGE_OK;
}

static ridge_status set_token(ridge_hub_client *client, const char *text, const char *source,
                              ridge_error *err)
{
    text += strspn(text, " \t\r\n");
    size_t length = 0;
    while (isgraph((unsigned char)text[length]))
        length++;
    if (length >= sizeof client->token || text[length + strspn(text + length, " \t\r\n")])
        return ridge_fail(err, RIDGE_INVALID, "%s does not hold an access token, which is one word", source);
    memcpy(client->token, text, length);
    return RIDGE_OK;
}

static ridge_status read_token(ridge_hub_client *client, const char *home, ridge_error *err)
{
    const char *token = ridge_getenv("HF_TOKEN");
    if (token)
        return set_token(client, token, "HF_TOKEN", err);

    char path[PATH_MAX], *text;
    size_t size;
    ridge_error why;
    RIDGE_TRY(path_setting(path, "HF_TOKEN_PATH", home, "token", err));
    ridge_status status = ridge_file_read(&text, &size, path, sizeof client->token, &why);
    if (status != RIDGE_OK) { /* public models need none */
        if (status != RIDGE_NOT_FOUND)
            ridge_note(client->progress, "%s; going on without a token", why.message);
        return RIDGE_OK;
    }
    status = set_token(client, text, path, err);
    free(text);
    return status;
}

ridge_status ridge_hub_client_init(ridge_hub_client *client, const char *model,
                                   const ridge_progress *progress, ridge_error *err)
{
    *client =
        (ridge_hub_client){.model = model, .progress = progress, .offline = flag_setting("HF_HUB_OFFLINE")};
    char home[PATH_MAX];
    RIDGE_TRY(path_setting(home, "HF_HOME", NULL, "huggingface", err));
    RIDGE_TRY(path_setting(client->cache, "HF_HUB_CACHE", home, "hub", err));
    if (client->offline)
        return RIDGE_OK;

    const char *endpoint = ridge_getenv("HF_ENDPOINT");
    RIDGE_TRY(ridge_path(client->endpoint, err, "%s", endpoint ? endpoint : "https://huggingface.co"));
    for (size_t end = strlen(client->endpoint); end > 0 && client->endpoint[end - 1] == '/'; end--)
        client->endpoint[end - 1] = '\0';
    RIDGE_TRY(timeout_setting(&client->ask_timeout_ms, "HF_HUB_ETAG_TIMEOUT", err));
    RIDGE_TRY(timeout_setting(&client->download_timeout_ms, "HF_HUB_DOWNLOAD_TIMEOUT", err));
    return read_token(client, home, err);
}

typedef struct {
    ridge_request request;
    char url[PATH_MAX], what[PATH_MAX];
} file_request;

static ridge_status address(file_request *out, const ridge_hub_client *client, const char *revision,
                            const char *file, ridge_error *err)
{
    out->request = (ridge_request){.url = out->url,
                                   .what = out->what,
                                   .token = client->token[0] ? client->token : NULL,
                                   .progress = client->progress};
    RIDGE_TRY(ridge_path(out->what, err, "%s/%s", client->model, file));
    char escaped[3 * PATH_MAX] = "", *end = escaped; /* file fitted in what */
    for (const char *c = file; *c; c++)
        if (strchr(RIDGE_ALPHANUMERIC "-._~/", *c))
            *end++ = *c;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*c);
    return ridge_path(out->url, err, "%s/%s/resolve/%s/%s", client->endpoint, client->model, revision,
                      escaped);
}

/* Takes the name out of W/"name". One that is not fit for a file is left empty. */
static void read_etag(ridge_hub_entry *entry, const char *etag)
{
    if (strncmp(etag, "W/", 2) == 0)
        etag += 2;
    etag += *etag == '"';
    size_t length = strspn(etag, RIDGE_ALPHANUMERIC "-_");
    if (length < sizeof entry->etag && (!etag[length] || strcmp(etag + length, "\"") == 0))
        memcpy(entry->etag, etag, length);
}

/* A redirect describes the file that it leads to in X-Linked headers. */
static ridge_status read_entry(ridge_hub_entry *entry, const ridge_hub_client *client, long code,
                               const char *what, ridge_error *err)
{
    const char *etag = ridge_http_header(client->http, "x-linked-etag");
    if (!etag)
        etag = ridge_http_header(client->http, "etag");
    if (etag)
        read_etag(entry, etag);
    const char *size = ridge_http_header(client->http, "x-linked-size");
    if (!size && code == 200)
        size = ridge_http_header(client->http, "content-length");
    if (size)
        entry->size = strtoull(size, NULL, 10);
    if (!entry->commit[0] || !entry->etag[0])
        return ridge_fail(err, RIDGE_SYSTEM, "%s gave no valid %s for %s; check HF_ENDPOINT and any proxy",
                          client->endpoint, entry->commit[0] ? "ETag" : "X-Repo-Commit", what);
    return RIDGE_OK;
}

static ridge_status read_refusal(ridge_hub_entry *entry, const ridge_hub_client *client, long code,
                                 const char *revision, const char *file, ridge_error *err)
{
    const char *model = client->model, *reason = ridge_http_header(client->http, "x-error-code");
    const char *remedy = client->token[0] ? "check that your token may read it" : "set HF_TOKEN";
    if (reason && strcmp(reason, "GatedRepo") == 0)
        return ridge_fail(err, RIDGE_NOT_FOUND, "%s is gated: accept its terms at %s/%s, and %s", model,
                          client->endpoint, model, remedy);
    entry->absent = reason && strcmp(reason, "EntryNotFound") == 0 && entry->commit[0];
    /* A commit is known only once the model has been found. */
    if (entry->absent || (ridge_is_hex(revision, 40) && code == 404))
        return ridge_fail(err, RIDGE_NOT_FOUND, "%s has no %s", model, file);
    if (ridge_is_hex(revision, 40))
        return ridge_fail(err, RIDGE_NOT_FOUND, "%s refuses %s/%s (HTTP %ld): if it is private, %s",
                          client->endpoint, model, file, code, remedy);
    return ridge_fail(
        err, RIDGE_NOT_FOUND,
        "%s is neither a folder nor a model on %s (HTTP %ld): check the name, or if it is private, %s", model,
        client->endpoint, code, remedy);
}

ridge_status ridge_hub_ask(ridge_hub_entry *entry, ridge_hub_client *client, const char *revision,
                           const char *file, unsigned haste_ms, ridge_error *err)
{
    *entry = (ridge_hub_entry){0};
    file_request head;
    RIDGE_TRY(address(&head, client, revision, file, err));
    head.request.attempts = haste_ms ? 1 : ASK_ATTEMPTS;
    head.request.timeout_ms = haste_ms ? haste_ms : client->ask_timeout_ms;
    if (!client->http)
        RIDGE_TRY(ridge_http_open(&client->http, err));

    ridge_reply reply;
    unsigned failures = 0;
    do
        ridge_http_head(&reply, client->http, &head.request, "x-linked-etag");
    while (ridge_http_retry(&head.request, &reply, ++failures));

    bool refused = reply.code == 401 || reply.code == 403 || reply.code == 404;
    if (reply.broken || (reply.code >= 400 && !refused))
        return ridge_fail(err, RIDGE_SYSTEM, "cannot reach %s for %s: %s", client->endpoint, head.what,
                          reply.why);
    const char *commit = ridge_http_header(client->http, "x-repo-commit");
    if (commit && ridge_is_hex(commit, 40))
        memcpy(entry->commit, commit, 40);
    return refused ? read_refusal(entry, client, reply.code, revision, file, err)
                   : read_entry(entry, client, reply.code, head.what, err);
}

ridge_status ridge_hub_download(const char *path, const char *lock, const ridge_hub_client *client,
                                const ridge_hub_entry *entry, const char *file, ridge_error *err)
{
    file_request get;
    RIDGE_TRY(address(&get, client, entry->commit, file, err));
    get.request.timeout_ms = client->download_timeout_ms;
    ridge_download download = {.request = get.request, .size = entry->size, .lock = lock};
    if (ridge_is_hex(entry->etag, 64) || ridge_is_hex(entry->etag, 40))
        download.digest = entry->etag;
    else
        ridge_note(client->progress, "%s gives no digest for %s, so only its size is checked",
                   client->endpoint, get.what);
    return ridge_download_file(path, &download, err);
}
