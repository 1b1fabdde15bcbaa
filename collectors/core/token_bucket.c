#include "pmc/token_bucket.h"

#include <math.h>

#include "pmc/duration.h"

double pmc_tokens_left(const struct pmc_token_bucket *bucket, struct pmc_token_rate rate,
                       int64_t now)
{
    double seconds = (double)(now - bucket->updated) / PMC_SECOND;

    if (!bucket->updated)
        return rate.burst;
    return fmin(bucket->tokens + seconds * rate.per_second, rate.burst);
}

void pmc_tokens_take(struct pmc_token_bucket *bucket, struct pmc_token_rate rate, int64_t now,
                     double tokens)
{
    bucket->tokens = pmc_tokens_left(bucket, rate, now) - tokens;
    bucket->updated = now;
}

bool pmc_tokens_take_one(struct pmc_token_bucket *bucket, struct pmc_token_rate rate, int64_t now)
{
    if (pmc_tokens_left(bucket, rate, now) < 1)
        return false;
    pmc_tokens_take(bucket, rate, now, 1);
    return true;
}

int64_t pmc_tokens_wait(const struct pmc_token_bucket *bucket, struct pmc_token_rate rate,
                        int64_t now)
{
    double lacking = 1 - pmc_tokens_left(bucket, rate, now);

    return lacking > 0 ? (int64_t)ceil(lacking / rate.per_second * PMC_SECOND) : 0;
}
