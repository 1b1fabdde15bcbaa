#include "retention.h"

#include <stdlib.h>
#include <uthash.h>

#include "pmc/duration.h"

#define LONGEST_AGE (PMC_MINUTE * 60 * 24 * 30)

enum {
    TOTAL_COST = 64 << 20,
    LEAST_COST = 8 << 10, /* which bounds the number of reports too */
    MEMORY_WEIGHT = 8,
};

struct pmc_retention_user {
    UT_hash_handle hh;
    int64_t uid;
    size_t cost;
    TAILQ_HEAD(, pmc_retained) reports; /* oldest first, and never none */
};

static const struct pmc_retained *next_to_go(const struct pmc_retention *retention)
{
    const struct pmc_retention_user *chosen = retention->users;

    for (const struct pmc_retention_user *user = chosen; user; user = user->hh.next) {
        bool has_more = user->cost > chosen->cost;
        bool has_older =
            TAILQ_FIRST(&user->reports)->expires < TAILQ_FIRST(&chosen->reports)->expires;

        if (retention->cost > TOTAL_COST ? has_more : has_older)
            chosen = user;
    }
    return chosen ? TAILQ_FIRST(&chosen->reports) : NULL;
}

static void review(void *data)
{
    struct pmc_retention *retention = data;
    const struct pmc_retained *next;

    while ((next = next_to_go(retention))) {
        if (retention->cost <= TOTAL_COST && next->expires > pmc_now()) {
            pmc_loop_schedule(retention->loop, &retention->review, next->expires);
            return;
        }
        retention->discard(next->data);
    }
}

static void set_cost(struct pmc_retention *retention, struct pmc_retained *retained, size_t cost)
{
    retention->cost = retention->cost - retained->cost + cost;
    retained->user->cost = retained->user->cost - retained->cost + cost;
    retained->cost = cost;
}

void pmc_retention_update(struct pmc_retention *retention, struct pmc_retained *retained)
{
    size_t weight = retained->in_memory ? MEMORY_WEIGHT : 1;

    if (!retained->user)
        return;
    set_cost(retention, retained, PMC_MAX(retained->size * weight, LEAST_COST));
    retention->review.fire = review;
    retention->review.data = retention;
    pmc_loop_schedule(retention->loop, &retention->review, pmc_now());
}

static struct pmc_retention_user *find_or_add_user(struct pmc_retention *retention, int64_t uid)
{
    struct pmc_retention_user *user;

    HASH_FIND(hh, retention->users, &uid, sizeof uid, user);
    if (user)
        return user;
    user = calloc(1, sizeof *user);
    if (!user)
        return NULL;
    user->uid = uid;
    TAILQ_INIT(&user->reports);
    HASH_ADD(hh, retention->users, uid, sizeof user->uid, user);
    if (user->hh.tbl)
        return user;
    free(user);
    return NULL;
}

bool pmc_retention_add(struct pmc_retention *retention, struct pmc_retained *retained, int64_t uid,
                       int64_t age)
{
    retained->user = find_or_add_user(retention, uid);
    if (!retained->user)
        return false;
    retained->expires = pmc_now() + LONGEST_AGE - PMC_MAX(age, 0);
    TAILQ_INSERT_TAIL(&retained->user->reports, retained, link);
    pmc_retention_update(retention, retained);
    return true;
}

void pmc_retention_remove(struct pmc_retention *retention, struct pmc_retained *retained)
{
    struct pmc_retention_user *user = retained->user;

    if (!user)
        return;
    set_cost(retention, retained, 0);
    retained->user = NULL;
    TAILQ_REMOVE(&user->reports, retained, link);
    if (TAILQ_EMPTY(&user->reports)) {
        HASH_DEL(retention->users, user);
        free(user);
    }
    if (!retention->users)
        pmc_loop_schedule(retention->loop, &retention->review, 0);
}
