#include <string.h>

#include "registry.h"

/* Whose use a limit covers. */
enum scope { EVERYONE, ALL_JOBS, THIS_JOB, SCOPES };

static void add(struct pmc_usage *usage, const struct pmc_entry *entry)
{
    usage->objects++;
    usage->series += entry->object->needs.series + 1; /* and its state */
    usage->descriptors += entry->object->needs.descriptors;
}

struct pmc_usage pmc_registry_usage(struct pmc_registry *registry)
{
    struct pmc_usage usage = {0};

    pmc_lists_foreach(list, registry) pmc_entries_foreach(entry, list) add(&usage, entry);
    return usage;
}

static void count_usage(const struct pmc_entry *entry, const struct pmc_entry *replaced,
                        struct pmc_usage used[SCOPES])
{
    const char *job = entry->object->job;

    pmc_lists_foreach(list, entry->list->registry)
    {
        pmc_entries_foreach(other, list) {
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

static bool fits(const char *what, size_t need, size_t used, size_t limit, enum scope scope,
                 const char *remedy, struct pmc_error *error)
{
    static const char *const whose[] = {"the limit", "the quota of all jobs together",
                                        "the quota of one job"};

    if (need == 0 || used + need <= limit)
        return true;
    pmc_error_set(error, scope == EVERYONE ? PMC_LIMIT : PMC_TOO_MANY, NULL,
                  "too many %s: this needs %zu beside the %zu in use, and %s is %zu", what, need,
                  used, whose[scope], limit);
    pmc_error_hint(error, "ask for less, delete something, or %sraise %s",
                   scope == EVERYONE ? "" : "have an admin ", remedy);
    return false;
}

bool pmc_budget_check(const struct pmc_entry *entry, const struct pmc_entry *replaced,
                      bool job_quota, struct pmc_error *error)
{
    /* No job can starve the others, and all of them together leave the admin room. */
    static const size_t quarters[] = {[EVERYONE] = 4, [ALL_JOBS] = 3, [THIS_JOB] = 1};
    const struct pmc_registry *registry = entry->list->registry;
    const struct pmc_limits *limits = &registry->host->limits;
    struct pmc_usage used[SCOPES] = {0}, need = {0};

    add(&need, entry);
    count_usage(entry, replaced, used);
    for (enum scope scope = EVERYONE; scope < (job_quota ? SCOPES : ALL_JOBS); scope++) {
        size_t share = quarters[scope];
        bool own = scope == THIS_JOB;

        if (!fits("objects", need.objects, used[scope].objects,
                  own ? (size_t)limits->objects_per_job : (limits->objects * share + 3) / 4, scope,
                  own ? "limits.objects_per_job" : "limits.objects", error) ||
            !fits("series", need.series, used[scope].series, limits->series * share / 4, scope,
                  "limits.series", error) ||
            !fits("descriptors", need.descriptors, used[scope].descriptors,
                  registry->descriptors * share / 4, scope,
                  "the daemon's hard descriptor limit (LimitNOFILE=, or ulimit -Hn)", error))
            return false;
    }
    return true;
}
