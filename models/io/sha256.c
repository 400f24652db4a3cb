#include "models/io/sha256.h"

#include "models/io/file.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <string.h>
#include <sys/stat.h>

static void to_hex(char *hex, const unsigned char *digest, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
}

void ridge_sha256(char hex[65], const void *data, size_t bytes)
{
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    SHA256(data, bytes, digest);
    to_hex(hex, digest, sizeof digest);
}

static ridge_status hash_file(char *hex, const EVP_MD *kind, const void *prefix, size_t prefix_bytes,
                              const char *path, ridge_error *err)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return ridge_file_fail(err, "open", path);

    EVP_MD_CTX *state = EVP_MD_CTX_new();
    bool ok = state && EVP_DigestInit_ex(state, kind, NULL) && EVP_DigestUpdate(state, prefix, prefix_bytes);
    unsigned char block[1 << 16];
    while (ok && !feof(stream) && !ferror(stream))
        ok = EVP_DigestUpdate(state, block, fread(block, 1, sizeof block, stream));

    ridge_status status = RIDGE_OK;
    unsigned bytes;
    if (ferror(stream))
        status = ridge_file_fail(err, "read", path);
    else if (ok && EVP_DigestFinal_ex(state, block, &bytes))
        to_hex(hex, block, bytes);
    else
        status = ridge_fail(err, RIDGE_SYSTEM, "OpenSSL cannot compute the digest of %s", path);
    EVP_MD_CTX_free(state);
    fclose(stream);
    return status;
}

ridge_status ridge_sha256_file(char hex[65], const char *path, ridge_error *err)
{
    return hash_file(hex, EVP_sha256(), "", 0, path, err);
}

ridge_status ridge_git_hash_file(char hex[41], const char *path, ridge_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return ridge_file_fail(err, "open", path);
    char header[32];
    snprintf(header, sizeof header, "blob %lld", (long long)info.st_size);
    return hash_file(hex, EVP_sha1(), header, strlen(header) + 1, path, err);
}

bool ridge_is_hex(const char *text, size_t digits)
{
    return strspn(text, "0123456789abcdef") == digits && !text[digits];
}
