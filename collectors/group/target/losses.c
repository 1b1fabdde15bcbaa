#include "losses.h"

#include <stdio.h>
#include <stdlib.h>

#include "owners.h"

/* Past so many gaps, further tenants share theirs. */
enum { MOST_NAMED = 16 };
#define OTHER_TENANTS UINT64_MAX

static const struct loss_text {
    const char *item;
    enum pmc_error_kind reason;
    const char *detail, *hint;
} texts[PMC_LOSS_CAUSES] = {
    [PMC_LOSS_START] = {"start", PMC_LOST,
                        "cgroups ran before they were counted, so their counts are too low",
                        "with BPF a cgroup is counted from its start; pmcctl doctor says how"},
    [PMC_LOSS_ROOM] = {"room", PMC_LIMIT,
                       "cgroups were left out for want of room, so their counts are too low",
                       "raise the limit that was reached, or make or match fewer cgroups"},
    [PMC_LOSS_CHURN] = {"churn", PMC_LOST,
                        "cgroups came and went faster than they could be followed, so some are "
                        "counted only in those above them",
                        "make fewer cgroups at a time, or give the daemon more CPU time"},
    [PMC_LOSS_CLOSED] =
        {"closed", PMC_PERMISSION,
         "cgroups cannot be looked into, so those inside are counted only in those above them",
         "have their owner open them, or give the daemon CAP_DAC_READ_SEARCH"},
};

struct pmc_loss {
    uint64_t tenant;
    enum pmc_loss_cause cause;
    size_t holders;
    int64_t until;
    char item[PMC_ITEM_SIZE + 8];
    LIST_ENTRY(pmc_loss) link;
};

static struct pmc_loss *find(const struct pmc_losses *losses, uint64_t tenant,
                             enum pmc_loss_cause cause)
{
    struct pmc_loss *loss;

    LIST_FOREACH(loss, &losses->all, link)
        if (loss->tenant == tenant && loss->cause == cause)
            break;
    return loss;
}

static struct pmc_loss *add(struct pmc_losses *losses, uint64_t tenant, enum pmc_loss_cause cause)
{
    struct pmc_loss *loss = malloc(sizeof *loss);

    if (!loss)
        return NULL;
    *loss = (struct pmc_loss){tenant, .cause = cause};
    LIST_INSERT_HEAD(&losses->all, loss, link);
    losses->count++;
    return loss;
}

static void name(const struct pmc_losses *losses, struct pmc_loss *loss)
{
    char owner[PMC_ITEM_SIZE] = "tenants";

    if (loss->tenant && loss->tenant != OTHER_TENANTS)
        pmc_tenant_name(losses->group->module->follower.tree, loss->tenant, owner);
    if (loss->tenant)
        snprintf(loss->item, sizeof loss->item, "%s/%s", owner, texts[loss->cause].item);
    else
        snprintf(loss->item, sizeof loss->item, "%s", texts[loss->cause].item);
}

struct pmc_loss *pmc_loss_note(struct pmc_losses *losses, uint64_t tenant,
                               enum pmc_loss_cause cause, const char *path)
{
    const struct loss_text *text = &texts[cause];
    struct pmc_loss *loss = find(losses, tenant, cause);
    struct pmc_error error;

    if (!loss && tenant && losses->count >= MOST_NAMED) {
        tenant = OTHER_TENANTS;
        loss = find(losses, tenant, cause);
    }
    if (!loss) {
        if (!(loss = add(losses, tenant, cause)))
            return NULL;
        name(losses, loss);
    }
    loss->until = pmc_now() + PMC_LINGER;
    pmc_error_set(&error, text->reason, text->hint, "%s%s%.300s", text->detail,
                  path ? ", such as " : "", path ? path : "");
    pmc_gaps_set_lasting(&losses->group->object->gaps, loss->item, &error);
    return loss;
}

void pmc_loss_hold(struct pmc_loss *loss)
{
    if (loss)
        loss->holders++;
}

void pmc_loss_release(struct pmc_loss *loss)
{
    if (loss)
        loss->holders--;
}

static void drop(struct pmc_losses *losses, struct pmc_loss *loss)
{
    LIST_REMOVE(loss, link);
    losses->count--;
    free(loss);
}

int64_t pmc_losses_expire(struct pmc_losses *losses)
{
    struct pmc_loss *loss, *next;
    int64_t soonest = INT64_MAX;

    for (loss = LIST_FIRST(&losses->all); loss; loss = next) {
        next = LIST_NEXT(loss, link);
        if (loss->holders)
            continue;
        if (loss->until > pmc_now()) {
            soonest = PMC_MIN(soonest, loss->until);
        } else {
            pmc_gaps_clear(&losses->group->object->gaps, loss->item);
            drop(losses, loss);
        }
    }
    return soonest;
}

void pmc_losses_clear(struct pmc_losses *losses)
{
    while (!LIST_EMPTY(&losses->all))
        drop(losses, LIST_FIRST(&losses->all)); // NOLINT(clang-analyzer-unix.Malloc)
}

json_t *pmc_loss_save(const struct pmc_loss *loss)
{
    return json_pack("[I, i, s, I]", (json_int_t)loss->tenant, (int)loss->cause, loss->item,
                     (json_int_t)loss->until);
}

json_t *pmc_losses_save(const struct pmc_losses *losses)
{
    json_t *saved = json_array();
    const struct pmc_loss *loss;

    LIST_FOREACH(loss, &losses->all, link)
        json_array_append_new(saved, pmc_loss_save(loss));
    return saved;
}

struct pmc_loss *pmc_loss_restore(struct pmc_losses *losses, json_t *saved)
{
    json_int_t tenant, until;
    const char *item;
    int cause;

    if (json_unpack(saved, "[I, i, s, I]", &tenant, &cause, &item, &until) || cause < 0 ||
        cause >= PMC_LOSS_CAUSES)
        return NULL;

    struct pmc_loss *loss = find(losses, tenant, cause);
    if (!loss && (loss = add(losses, tenant, cause))) {
        snprintf(loss->item, sizeof loss->item, "%s", item);
        loss->until = PMC_MIN(until, pmc_now() + PMC_LINGER);
    }
    return loss;
}
