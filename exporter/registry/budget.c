#include <string.h>

#include "registry.h"

/* Whose use a limit covers. */
enum party { EVERYONE, ALL_JOBS, THIS_JOB, PARTIES };

static void add(struct pmc_usage *usage, const struct pmc_entry *entry)
{
    usage->objects++;
    usage->series += entry->object->needs.series + 1; /* and its state */
    usage->descriptors += entry->object->needs.descriptors;
}

struct pmc_usage pmc_registry_usage(struct pmc_registry *registry)
{
    struct pmc_usage usage = {0};

    pmc_shelves_foreach(shelf, registry)
        pmc_entries_foreach(entry, shelf)
            add(&usage, entry);
    return usage;
}

static void tally(const struct pmc_entry *entry, const struct pmc_entry *replaced,
                  struct pmc_usage used[PARTIES])
{
    const char *job = entry->object->job;

    pmc_shelves_foreach(shelf, entry->shelf->registry) {
        pmc_entries_foreach(other, shelf) {
            const char *owner = other->object->job;

            /* The one being replaced holds its descriptors until its successor is open. */
            if (other == replaced) {
                used[EVERYONE].descriptors += other->object->needs.descriptors;
                continue;
            }
            add(&used[EVERYONE], other);
            if (owner)
                add(&used[ALL_JOBS], other);
            if (owner && job && strcmp(owner, job) == 0)
                add(&used[THIS_JOB], other);
        }
    }
}

static bool fits(const char *what, size_t need, size_t used, size_t limit, enum party party,
                 const char *remedy, struct pmc_error *error)
{
    static const char *const whose[] = {"the limit", "the quota of all jobs together",
                                        "the quota of one job"};

    if (need == 0 || used + need <= limit)
        return true;
    pmc_error_set(error, party == EVERYONE ? PMC_LIMIT : PMC_TOO_MANY, NULL,
                  "too many %s: this needs %zu beside the %zu in use, and %s is %zu", what, need,
                  used, whose[party], limit);
    pmc_error_hint(error, "ask for less, delete something, or %sraise %s",
                   party == EVERYONE ? "" : "have an admin ", remedy);
    return false;
}

bool pmc_budget_check(const struct pmc_entry *entry, const struct pmc_entry *replaced,
                      bool rationed, struct pmc_error *error)
{
    /* No job can starve the others, and all of them together leave the admin room. */
    static const size_t quarters[] = {[EVERYONE] = 4, [ALL_JOBS] = 3, [THIS_JOB] = 1};
    const struct pmc_registry *registry = entry->shelf->registry;
    const struct pmc_limits *limits = &registry->host->limits;
    struct pmc_usage used[PARTIES] = {0}, need = {0};

    add(&need, entry);
    tally(entry, replaced, used);
    for (enum party party = EVERYONE; party < (rationed ? PARTIES : ALL_JOBS); party++) {
        size_t share = quarters[party];
        bool own = party == THIS_JOB;

        if (!fits("objects", need.objects, used[party].objects,
                  own ? (size_t)limits->objects_per_job : (limits->objects * share + 3) / 4, party,
                  own ? "limits.objects_per_job" : "limits.objects", error) ||
            !fits("series", need.series, used[party].series, limits->series * share / 4, party,
                  "limits.series", error) ||
            !fits("descriptors", need.descriptors, used[party].descriptors,
                  registry->descriptors * share / 4, party,
                  "the daemon's hard descriptor limit (LimitNOFILE=, or ulimit -Hn)", error))
            return false;
    }
    return true;
}
