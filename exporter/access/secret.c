#include "secret.h"

#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/file.h"

enum { SECRET_BYTES = 32, SHORTEST_TOKEN = 8, TOKEN_FILE_LIMIT = 4096 };

static bool to_hex(unsigned char bytes[SECRET_BYTES], char hex[PMC_SECRET_SIZE])
{
    size_t size = PMC_SECRET_SIZE;

    return gnutls_hex_encode(&(gnutls_datum_t){bytes, SECRET_BYTES}, hex, &size) == 0;
}

bool pmc_token_make(char token[PMC_SECRET_SIZE], struct pmc_error *error)
{
    unsigned char bytes[SECRET_BYTES];

    if (gnutls_rnd(GNUTLS_RND_KEY, bytes, sizeof bytes) != 0 || !to_hex(bytes, token))
        return pmc_fail(error, PMC_INTERNAL, "try again", "no random bytes are to be had");
    return true;
}

bool pmc_token_load(const char *path, struct pmc_digest *digest, struct pmc_error *error)
{
    static const char blanks[] = " \t\r\n";
    size_t length;
    char *text = pmc_file_load(path, TOKEN_FILE_LIMIT, &length, error), *token, *rest;
    bool usable;

    if (!text)
        return false;
    token = strtok_r(text + pmc_byte_order_mark(text), blanks, &rest);
    usable = token && strlen(token) >= SHORTEST_TOKEN && !strtok_r(NULL, blanks, &rest);
    if (usable)
        *digest = pmc_digest_of(token);
    explicit_bzero(text, length);
    free(text);
    return usable || pmc_fail(error, PMC_INVALID, "make one with `openssl rand -hex 32`",
                              "%s must hold one token of %d characters or more, and nothing else",
                              path, SHORTEST_TOKEN);
}

struct pmc_digest pmc_digest_of(const char *secret)
{
    unsigned char bytes[SECRET_BYTES];
    struct pmc_digest digest = {""};

    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, secret, strlen(secret), bytes) == 0)
        to_hex(bytes, digest.hex);
    return digest;
}

bool pmc_digest_equal(const struct pmc_digest *a, const struct pmc_digest *b)
{
    return a->hex[0] && gnutls_memcmp(a->hex, b->hex, sizeof a->hex) == 0;
}
