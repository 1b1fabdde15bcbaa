#include "budget.h"

/* Whose use a limit covers. */
enum scope { EVERYONE, ALL_JOBS, THIS_JOB };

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
        if (scope == THIS_JOB)
            return (struct limit){limits->events_per_job, "limits.events_per_job"};
        break;
    case PMC_USE_INHERITED:
        if (scope == THIS_JOB)
            return (struct limit){limits->events_per_job * THREADS_AT_MOST_EVENTS,
                                  "limits.events_per_job"};
        break;
    default:
        if (scope == THIS_JOB)
            return (struct limit){limits->spec_bytes_per_job, "limits.spec_bytes_per_job"};
        if (scope == ALL_JOBS)
            return (struct limit){limits->spec_bytes_per_job * LARGEST_SPECS,
                                  "limits.spec_bytes_per_job"};
    }
    return (struct limit){.most = SIZE_MAX};
}

static const char *const units[] = {
    [PMC_USE_OBJECTS] = "objects",
    [PMC_USE_SERIES] = "series",
    [PMC_USE_DESCRIPTORS] = "descriptors",
    [PMC_USE_HISTORY_BYTES] = "bytes of history",
    [PMC_USE_SAMPLING] = "microseconds of sampling a second",
    [PMC_USE_EVENTS] = "events",
    [PMC_USE_INHERITED] = "inherited counters",
    [PMC_USE_SPEC_BYTES] = "bytes of specs",
};

static void exchange(struct pmc_usage *total, const struct pmc_usage *before,
                     const struct pmc_usage *after)
{
    for (enum pmc_resource resource = 0; resource < PMC_RESOURCES; resource++) {
        total->of[resource] -= before->of[resource];
        total->of[resource] += after->of[resource];
    }
}

void pmc_budget_charge(struct pmc_budget *budget, struct pmc_charge *charge,
                       const struct pmc_charge *wanted)
{
    exchange(&budget->everyone, &charge->amount, &wanted->amount);
    exchange(&budget->discovered, &charge->discovered, &wanted->discovered);
    if (charge->job) {
        exchange(&budget->all_jobs, &charge->amount, &wanted->amount);
        exchange(charge->job, &charge->amount, &wanted->amount);
    }
    charge->amount = wanted->amount;
    charge->discovered = wanted->discovered;
}

/* Whether what a replaced object has in this scope is as good as free for its successor. */
static bool passes_on(const struct pmc_charge *replaced, const struct pmc_charge *successor,
                      enum pmc_resource resource, enum scope scope)
{
    if (scope == ALL_JOBS)
        return replaced->job != NULL;
    if (scope == THIS_JOB)
        return replaced->job == successor->job;
    /* It holds its descriptors until the successor is open. */
    return resource != PMC_USE_DESCRIPTORS;
}

static size_t used_by_others(const struct pmc_budget *budget, const struct pmc_charge *charge,
                             const struct pmc_charge *replaced, enum pmc_resource resource,
                             enum scope scope)
{
    const struct pmc_usage *totals[] = {&budget->everyone, &budget->all_jobs, charge->job};
    size_t used = totals[scope]->of[resource] - charge->amount.of[resource];

    if (replaced && passes_on(replaced, charge, resource, scope))
        used -= replaced->amount.of[resource];
    return used;
}

static const char *way_to_need_less(enum pmc_resource resource)
{
    if (resource == PMC_USE_HISTORY_BYTES)
        return "shorten history, lengthen period";
    return resource == PMC_USE_SAMPLING ? "lengthen period" : "ask for less";
}

bool pmc_budget_check(const struct pmc_budget *budget, const struct pmc_charge *charge,
                      const struct pmc_charge *wanted, const struct pmc_charge *replaced,
                      bool job_quota, struct pmc_error *error)
{
    static const char *const whose[] = {"the limit", "the quota of all jobs together",
                                        "the quota of one job"};
    enum scope narrowest = job_quota && charge->job ? THIS_JOB : EVERYONE;

    for (enum scope scope = EVERYONE; scope <= narrowest; scope++) {
        for (enum pmc_resource resource = 0; resource < PMC_RESOURCES; resource++) {
            struct limit limit = limit_of(budget, resource, scope);
            size_t used = used_by_others(budget, charge, replaced, resource, scope);
            size_t need = wanted->amount.of[resource];

            if (need <= charge->amount.of[resource] || used + need <= limit.most)
                continue;
            pmc_error_set(error, scope == EVERYONE ? PMC_LIMIT : PMC_TOO_MANY, NULL,
                          "too many %s: this needs %zu beside the %zu in use, and %s is %zu",
                          units[resource], need, used, whose[scope], limit.most);
            pmc_error_hint(error, "%s, delete something, or %sraise %s", way_to_need_less(resource),
                           scope == EVERYONE ? "" : "have an admin ", limit.setting);
            return false;
        }
    }
    return true;
}

static size_t left_of(size_t most, size_t used)
{
    return most > used ? most - used : 0;
}

/*
 * Anyone who can make cgroups makes groups grow. So of the room that armed objects and NICs leave,
 * all such growth together gets three quarters, first come first served. A further eighth is
 * divided evenly among the groups, so that none can starve another. The last eighth stays free.
 */
static size_t most_discovered(size_t room, size_t groups, size_t own)
{
    bool within_own_part = own <= room / 8 / PMC_MAX(groups, 1);

    return within_own_part ? room * 7 / 8 : room * 3 / 4;
}

bool pmc_budget_check_discovered(const struct pmc_budget *budget, const struct pmc_charge *charge,
                                 const struct pmc_charge *wanted, const struct pmc_charge *replaced,
                                 struct pmc_error *error)
{
    struct pmc_budget after = *budget;

    exchange(&after.everyone, &charge->amount, &wanted->amount);
    exchange(&after.discovered, &charge->discovered, &wanted->discovered);
    if (replaced) {
        exchange(&after.everyone, &replaced->amount, &(struct pmc_usage){0});
        exchange(&after.discovered, &replaced->discovered, &(struct pmc_usage){0});
    }

    for (enum pmc_resource resource = PMC_USE_SERIES; resource <= PMC_USE_DESCRIPTORS; resource++) {
        struct limit limit = limit_of(budget, resource, EVERYONE);
        size_t own = wanted->discovered.of[resource], all = after.discovered.of[resource];
        size_t armed = after.everyone.of[resource] - all;
        size_t nics = resource == PMC_USE_SERIES ? budget->nic_series : 0;
        size_t most =
            most_discovered(left_of(limit.most, armed + nics), after.discovered.objects, own);

        if (own <= charge->discovered.of[resource] || all <= most)
            continue;
        pmc_error_set(error, PMC_LIMIT, NULL,
                      "too many %s: cgroups that were discovered may have %zu of the %zu",
                      units[resource], most, limit.most);
        pmc_error_hint(error, "match fewer cgroups, count fewer events, or raise %s",
                       limit.setting);
        return false;
    }
    return true;
}

size_t pmc_budget_room_for_nics(const struct pmc_budget *budget)
{
    return left_of(budget->limits->series, budget->everyone.series - budget->discovered.series);
}

void pmc_budget_note_nics(struct pmc_budget *budget, size_t series, bool whole)
{
    if (whole || series > budget->nic_series)
        budget->nic_series = series;
}
