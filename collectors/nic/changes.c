#include "changes.h"

#include <stdlib.h>

/* Changes come in bursts, such as the dozen that set up a pod's interface. */
#define GATHERING_TIME PMC_SECOND

struct pmc_changes {
    struct pmc_device_set *set;
    struct pmc_watch watch;
    int watched; /* or -1 */
    struct pmc_repair rediscovery;
};

static void unwatch(struct pmc_changes *changes)
{
    if (changes->watched >= 0)
        pmc_loop_unwatch(changes->rediscovery.loop, changes->watched);
    changes->watched = -1;
}

static void on_change(void *data)
{
    struct pmc_changes *changes = data;
    unwatch(changes);
    pmc_repair_schedule(&changes->rediscovery, GATHERING_TIME);
}

/* What fails here fails in the next scrape too, which reports it. */
static void rediscover(void *data)
{
    struct pmc_changes *changes = data;
    struct pmc_error error;
    pmc_device_set_refresh(changes->set, PMC_NO_DEADLINE, &error);
    pmc_changes_follow(changes);
}

struct pmc_changes *pmc_changes_new(struct pmc_device_set *set, struct pmc_loop *loop)
{
    struct pmc_changes *changes = malloc(sizeof *changes);
    if (!changes)
        return NULL;
    *changes = (struct pmc_changes){
        .set = set,
        .watch = {on_change, changes},
        .watched = -1,
        .rediscovery = {.loop = loop, .attempt = set->attempt, .run = rediscover, .data = changes}};
    return changes;
}

void pmc_changes_free(struct pmc_changes *changes)
{
    if (!changes)
        return;
    unwatch(changes);
    pmc_repair_cancel(&changes->rediscovery);
    free(changes);
}

void pmc_changes_follow(struct pmc_changes *changes)
{
    if (changes->watched >= 0 || changes->rediscovery.timer.due)
        return;
    struct pmc_error error;
    int fd = pmc_device_set_notifications(changes->set);
    if (fd >= 0 && pmc_loop_watch(changes->rediscovery.loop, fd, &changes->watch, &error))
        changes->watched = fd;
}
