#include "budget.h"

/* Whose use a limit covers. */
enum scope { EVERYONE, ALL_JOBS, THIS_JOB, SCOPES };

/* All jobs together may have specs as large as this many jobs at their limit. */
enum { LARGEST_SPECS = 32 };

/* A job at its limit of events may start this many threads under them; with fewer, more. */
enum { THREADS_AT_MOST_EVENTS = 128 };

struct limit {
    size_t most;
    const char *setting;
};

static struct limit limit_of(const struct pmc_budget *budget, enum pmc_resource resource,
                             enum scope scope)
{
    /* No job can starve the others, and all of them together leave the admin room. */
    static const size_t quarters[] = {[EVERYONE] = 4, [ALL_JOBS] = 3, [THIS_JOB] = 1};
    const struct pmc_limits *limits = budget->limits;

    switch (resource) {
    case PMC_USE_OBJECTS:
        if (scope == THIS_JOB)
            return (struct limit){limits->objects_per_job, "limits.objects_per_job"};
        return (struct limit){(limits->objects * quarters[scope] + 3) / 4, "limits.objects"};
    case PMC_USE_SERIES:
        return (struct limit){limits->series * quarters[scope] / 4, "limits.series"};
    case PMC_USE_DESCRIPTORS:
        return (struct limit){budget->descriptors * quarters[scope] / 4,
                              "the daemon's hard descriptor limit (LimitNOFILE=, or ulimit -Hn)"};
    case PMC_USE_HISTORY_BYTES:
        return (struct limit){limits->history_bytes * quarters[scope] / 4, "limits.history_bytes"};
    case PMC_USE_SAMPLING:
        return (struct limit){(size_t)(limits->sampling_share * 1e6) * quarters[scope] / 4,
                              "limits.sampling_share"};
    case PMC_USE_EVENTS:
    case PMC_USE_INHERITED:
        if (scope == THIS_JOB)
            return (struct limit){limits->events_per_job *
                                      (resource == PMC_USE_EVENTS ? 1 : THREADS_AT_MOST_EVENTS),
                                  "limits.events_per_job"};
        break;
    default:
        if (scope != EVERYONE)
            return (struct limit){limits->spec_bytes_per_job *
                                      (scope == ALL_JOBS ? LARGEST_SPECS : 1),
                                  "limits.spec_bytes_per_job"};
    }
    return (struct limit){.most = SIZE_MAX};
}

void pmc_budget_charge(struct pmc_budget *budget, struct pmc_charge *charge,
                       struct pmc_usage amount)
{
    for (enum pmc_resource resource = 0; resource < PMC_RESOURCES; resource++) {
        size_t change = amount.of[resource] - charge->amount.of[resource]; /* may wrap, and back */

        budget->everyone.of[resource] += change;
        if (charge->job) {
            budget->all_jobs.of[resource] += change;
            charge->job->of[resource] += change;
        }
    }
    charge->amount = amount;
}

static size_t used_by_others(const struct pmc_budget *budget, const struct pmc_charge *charge,
                             const struct pmc_charge *replaced, enum pmc_resource resource,
                             enum scope scope)
{
    const struct pmc_usage *totals[] = {&budget->everyone, &budget->all_jobs, charge->job};
    size_t used = totals[scope]->of[resource] - charge->amount.of[resource];

    /* The one being replaced holds its descriptors until its successor is open. */
    if (replaced && (scope == EVERYONE   ? resource != PMC_USE_DESCRIPTORS
                     : scope == ALL_JOBS ? replaced->job != NULL
                                         : replaced->job == charge->job))
        used -= replaced->amount.of[resource];
    return used;
}

bool pmc_budget_check(const struct pmc_budget *budget, const struct pmc_charge *charge,
                      struct pmc_usage amount, const struct pmc_charge *replaced, bool job_quota,
                      struct pmc_error *error)
{
    static const char *const what[] = {
        [PMC_USE_OBJECTS] = "objects",
        [PMC_USE_SERIES] = "series",
        [PMC_USE_DESCRIPTORS] = "descriptors",
        [PMC_USE_HISTORY_BYTES] = "bytes of history",
        [PMC_USE_SAMPLING] = "microseconds of sampling a second",
        [PMC_USE_EVENTS] = "events",
        [PMC_USE_INHERITED] = "inherited counters",
        [PMC_USE_SPEC_BYTES] = "bytes of specs",
    };
    static const char *const whose[] = {"the limit", "the quota of all jobs together",
                                        "the quota of one job"};

    for (enum scope scope = 0; scope < (job_quota && charge->job ? SCOPES : ALL_JOBS); scope++) {
        for (enum pmc_resource resource = 0; resource < PMC_RESOURCES; resource++) {
            struct limit limit = limit_of(budget, resource, scope);
            size_t used = used_by_others(budget, charge, replaced, resource, scope);
            size_t need = amount.of[resource];

            if (need <= charge->amount.of[resource] || used + need <= limit.most)
                continue;
            pmc_error_set(error, scope == EVERYONE ? PMC_LIMIT : PMC_TOO_MANY, NULL,
                          "too many %s: this needs %zu beside the %zu in use, and %s is %zu",
                          what[resource], need, used, whose[scope], limit.most);
            pmc_error_hint(error, "%s, delete something, or %sraise %s",
                           resource == PMC_USE_HISTORY_BYTES ? "shorten history, lengthen period"
                           : resource == PMC_USE_SAMPLING    ? "lengthen period"
                                                             : "ask for less",
                           scope == EVERYONE ? "" : "have an admin ", limit.setting);
            return false;
        }
    }
    return true;
}
