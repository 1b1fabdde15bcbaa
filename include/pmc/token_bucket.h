/*
 * A token bucket: what holds anything to a rate, be it requests or nanoseconds of CPU time. The
 * rate comes with each call, so a reload can change it. Times are on pmc_now's clock. It has no
 * lock of its own.
 */
#pragma once

#include "pmc/util.h"

struct pmc_token_rate {
    double per_second;
    double burst; /* what a full bucket holds */
};

/* A zeroed one is full. */
struct pmc_token_bucket {
    double tokens; /* at the time `updated` */
    int64_t updated;
};

/* Negative while it is in debt. */
double pmc_tokens_left(const struct pmc_token_bucket *bucket, struct pmc_token_rate rate,
                       int64_t now);
/* Takes them even if that leaves a debt, for a cost that is known only afterwards. */
void pmc_tokens_take(struct pmc_token_bucket *bucket, struct pmc_token_rate rate, int64_t now,
                     double tokens);
/* Takes one token, if there is a whole one. */
bool pmc_tokens_take_one(struct pmc_token_bucket *bucket, struct pmc_token_rate rate, int64_t now);
/* How long until there is a whole token, or 0 if there is one now. The rate must not be 0. */
int64_t pmc_tokens_wait(const struct pmc_token_bucket *bucket, struct pmc_token_rate rate,
                        int64_t now);
