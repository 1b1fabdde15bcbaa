/* Tokens and passwords are kept only as digests, and compared only in constant time. */
#pragma once

#include "pmc/error.h"

/* Both a token and a digest are 256 bits, written in hex. */
enum { PMC_SECRET_SIZE = 65 };

struct pmc_digest {
    char hex[PMC_SECRET_SIZE];
};

bool pmc_token_make(char token[PMC_SECRET_SIZE], struct pmc_error *error);
/* The digest of the one token in a file. */
bool pmc_token_load(const char *path, struct pmc_digest *digest, struct pmc_error *error);

/* SHA-256. Should that fail, the digest is empty and equals nothing. */
struct pmc_digest pmc_digest_of(const char *secret);
bool pmc_digest_equal(const struct pmc_digest *a, const struct pmc_digest *b);
