/* From a model's name to its checked config and the files of its weights. */
#include "models/source.h"

#include "kernels/core/common.h"
#include "models/io/json.h"
#include "models/io/sha256.h"
#include "models/shapes.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* What follows "shape:", or NULL for any other name. */
static const char *shape_of(const char *name)
{
    const char prefix[] = "shape:";
    return strncmp(name, prefix, sizeof prefix - 1) == 0 ? name + sizeof prefix - 1 : NULL;
}

static ridge_status hash_shape(ridge_source *source, const json_t *config, ridge_error *err)
{
    char *text = json_dumps(config, JSON_COMPACT | JSON_SORT_KEYS);
    if (!text)
        return ridge_out_of_memory(err);
    char digest[65], both[96];
    ridge_sha256(digest, text, strlen(text));
    free(text);
    snprintf(both, sizeof both, "%s %" PRIu64, digest, source->seed);
    ridge_sha256(source->shape_hash, both, strlen(both));
    return RIDGE_OK;
}

static ridge_status open_shape(ridge_source *source, const char *shape, ridge_error *err)
{
    json_t *json = NULL;
    RIDGE_TRY(ridge_shape_config(&json, shape, err));
    ridge_status status = ridge_config_parse(&source->config, json, shape, err);
    if (status == RIDGE_OK)
        status = hash_shape(source, json, err);
    json_decref(json);
    source->config.info.random_weights = true;
    return status;
}

static ridge_status fetch_json(json_t **out, char path[PATH_MAX], ridge_repo *repo, const char *file,
                               ridge_error *err)
{
    RIDGE_TRY(ridge_repo_fetch(repo, file, err));
    snprintf(path, PATH_MAX, "%s/%s", ridge_repo_folder(repo), file);
    return ridge_json_load(out, path, err);
}

static ridge_status optional(ridge_status status)
{
    return status == RIDGE_NOT_FOUND ? RIDGE_OK : status;
}

/* Chat models often list their end-of-turn token only here. */
static ridge_status read_generation_config(ridge_source *source, ridge_error *err)
{
    char path[PATH_MAX];
    json_t *json = NULL;
    RIDGE_TRY(optional(fetch_json(&json, path, source->repo, "generation_config.json", err)));
    ridge_error fault = {0};
    ridge_config_eos(&source->config, &(ridge_fields){json, path, &fault});
    json_decref(json);
    return fault.status == RIDGE_OK ? RIDGE_OK : ridge_fail(err, fault.status, "%s", fault.message);
}

static ridge_status open_checkpoint(ridge_source *source, const ridge_progress *progress, ridge_error *err)
{
    RIDGE_TRY(ridge_repo_open(&source->repo, source->name, progress, err));
    char path[PATH_MAX];
    json_t *json = NULL;
    RIDGE_TRY(fetch_json(&json, path, source->repo, "config.json", err));
    ridge_status status = ridge_config_parse(&source->config, json, path, err);
    json_decref(json);
    RIDGE_TRY(status);
    if (source->config.info.kind == RIDGE_MODEL_DECODER)
        RIDGE_TRY(read_generation_config(source, err));
    return ridge_checkpoint_open(&source->checkpoint, source->repo, err);
}

ridge_status ridge_source_open(ridge_source **out, const char *name, const ridge_source_options *options,
                               ridge_error *err)
{
    RIDGE_TRY(ridge_check_version(options->version, "ridge_source_options", err));
    ridge_source *source = calloc(1, sizeof *source);
    if (!source)
        return ridge_out_of_memory(err);
    source->name = strdup(name);
    source->seed = options->seed;
    ridge_status status = !source->name    ? ridge_out_of_memory(err)
                          : shape_of(name) ? open_shape(source, shape_of(name), err)
                                           : open_checkpoint(source, options->progress, err);
    if (status != RIDGE_OK) {
        ridge_source_free(source);
        return status;
    }
    *out = source;
    return RIDGE_OK;
}

void ridge_source_free(ridge_source *source)
{
    if (!source)
        return;
    ridge_checkpoint_free(source->checkpoint);
    ridge_repo_free(source->repo);
    ridge_config_release(&source->config);
    free(source->name);
    free(source);
}

const ridge_model_info *ridge_source_info(const ridge_source *source)
{
    return &source->config.info;
}

ridge_status ridge_source_hash(char hex[65], const ridge_source *source, ridge_error *err)
{
    if (source->checkpoint)
        return ridge_checkpoint_hash(hex, source->checkpoint, err);
    memcpy(hex, source->shape_hash, sizeof source->shape_hash);
    return RIDGE_OK;
}

static ridge_status fetch_tokenizer(ridge_repo *repo, ridge_error *err)
{
    static const char *const settings[] = {"tokenizer_config.json", "special_tokens_map.json",
                                           "chat_template.jinja"};
    ridge_status status = ridge_repo_fetch(repo, "tokenizer.json", err);
    if (status == RIDGE_NOT_FOUND) {
        status = ridge_repo_fetch(repo, "vocab.txt", err);
        if (status == RIDGE_NOT_FOUND)
            return ridge_fail(err, RIDGE_NOT_FOUND, "%s has neither tokenizer.json nor vocab.txt",
                              ridge_repo_name(repo));
        if (status == RIDGE_OK)
            status = optional(ridge_repo_fetch(repo, "added_tokens.json", err));
    }
    for (size_t i = 0; status == RIDGE_OK && i < RIDGE_COUNT(settings); i++)
        status = optional(ridge_repo_fetch(repo, settings[i], err));
    return status;
}

ridge_status ridge_tokenizer_open(ridge_tokenizer **out, const char *name, const ridge_progress *progress,
                                  ridge_error *err)
{
    if (shape_of(name))
        return ridge_fail(err, RIDGE_INVALID, "%s has random weights and no tokenizer: it can only be timed",
                          name);
    ridge_repo *repo = NULL;
    RIDGE_TRY(ridge_repo_open(&repo, name, progress, err));
    ridge_status status = fetch_tokenizer(repo, err);
    if (status == RIDGE_OK)
        status = ridge_tokenizer_load(out, ridge_repo_folder(repo), err);
    ridge_repo_free(repo);
    return status;
}
