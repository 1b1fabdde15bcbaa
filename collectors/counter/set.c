#include "set.h"

#include <stdlib.h>
#include <string.h>

#include "boundary_tracepoints.h"
#include "counters.h"
#include "fit.h"

/* What makes two sets the same, whatever the order of their events. It has no padding. */
struct set_key {
    uint32_t interrupts, idle;
    struct event_key {
        struct perf_event_attr attr;
        uint64_t snapshot;
    } events[];
};

const struct pmc_pmu *pmc_set_pmu(const struct pmc_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->events[i].encoding->pmu->class == PMC_PMU_CORE)
            return set->events[i].encoding->pmu;
    return set->events[0].encoding->pmu;
}

size_t pmc_set_descriptors(const struct pmc_set *set, struct pmc_perf_target target)
{
    size_t boundaries = set->boundaries ? set->boundaries->count : 0;

    return pmc_perf_group_descriptors(pmc_set_pmu(set), set->count, boundaries, target);
}

bool pmc_set_probe(const struct pmc_set *set, struct pmc_perf_target target, size_t *culprit)
{
    const struct perf_event_attr *events[PMC_MAX_EVENTS];

    for (size_t i = 0; i < set->count; i++)
        events[i] = &set->events[i].encoding->attr;
    return pmc_events_fit(set->counters->host, pmc_set_pmu(set), events, set->count, target,
                          culprit);
}

bool pmc_set_meets_watchdog(const struct pmc_set *set)
{
    return pmc_watchdog_is_on(set->counters->host, pmc_set_pmu(set));
}

static int compare_events(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct event_key));
}

static size_t key_size(const struct pmc_set *set)
{
    return sizeof(struct set_key) + set->count * sizeof(struct event_key);
}

static struct set_key *new_key(const struct pmc_set *set)
{
    struct set_key *key = calloc(1, key_size(set));

    if (!key)
        return NULL;
    if (set->boundaries) {
        key->interrupts = set->boundaries->interrupts;
        key->idle = set->boundaries->idle;
    }
    for (size_t i = 0; i < set->count; i++)
        key->events[i] = (struct event_key){set->events[i].encoding->attr, set->events[i].snapshot};
    qsort(key->events, set->count, sizeof *key->events, compare_events);
    return key;
}

static void free_shared(struct pmc_shared_set *shared)
{
    struct pmc_tracepoints *tracepoints = &shared->counters->tracepoints;

    for (size_t i = 0; i < shared->count; i++)
        pmc_tracepoint_release(tracepoints, shared->members[i].tracepoint);
    for (size_t i = 0; shared->boundaries && i < shared->boundaries->count; i++)
        pmc_tracepoint_release(tracepoints, shared->boundaries->items[i].tracepoint);
    free(shared->boundaries);
    free(shared->on_cpu);
    free(shared);
}

static bool copy_boundaries(struct pmc_shared_set *shared, const struct pmc_boundaries *given)
{
    struct pmc_boundaries *copy = malloc(sizeof *copy);

    if (!copy)
        return false;
    *copy = *given;
    for (size_t i = 0; i < copy->count; i++)
        copy->items[i].tracepoint =
            pmc_tracepoint_hold(&shared->counters->tracepoints, &copy->attrs[i]);
    shared->boundaries = copy;
    return true;
}

/* Takes the key, unless it fails. */
static struct pmc_shared_set *new_shared(const struct pmc_set *set, struct set_key *key)
{
    struct pmc_counters *counters = set->counters;
    struct pmc_shared_set *shared =
        calloc(1, sizeof *shared + set->count * sizeof *shared->members);

    if (!shared)
        return NULL;
    shared->counters = counters;
    shared->pmu = pmc_set_pmu(set);
    shared->count = set->count;
    for (size_t i = 0; i < set->count; i++) {
        const struct pmc_set_event *event = &set->events[i];

        shared->members[i] = (struct pmc_member){
            *event->encoding, event->snapshot,
            pmc_tracepoint_hold(&counters->tracepoints, &event->encoding->attr)};
    }
    shared->on_cpu = calloc(counters->cpu_count, sizeof *shared->on_cpu);
    if (shared->on_cpu && (!set->boundaries || copy_boundaries(shared, set->boundaries)))
        HASH_ADD_KEYPTR(hh, counters->sets, key, key_size(set), shared);
    if (shared->hh.tbl)
        return shared;
    free_shared(shared);
    return NULL;
}

static size_t find_member(const struct pmc_shared_set *shared, const struct pmc_set_event *event)
{
    const struct pmc_member *member = shared->members;

    while (member->snapshot != event->snapshot ||
           memcmp(&member->encoding.attr, &event->encoding->attr, sizeof event->encoding->attr) !=
               0)
        member++;
    return member - shared->members;
}

bool pmc_set_open(struct pmc_set *set)
{
    struct set_key *key = new_key(set);
    struct pmc_shared_set *shared;

    if (!key)
        return false;
    HASH_FIND(hh, set->counters->sets, key, key_size(set), shared);
    if (!shared && (shared = new_shared(set, key)))
        key = NULL;
    free(key);
    if (!shared)
        return false;

    for (size_t i = 0; i < set->count; i++)
        set->events[i].member = find_member(shared, &set->events[i]);
    shared->users++;
    set->shared = shared;
    return true;
}

void pmc_set_close(struct pmc_set *set)
{
    struct pmc_shared_set *shared = set->shared;

    set->shared = NULL;
    if (!shared || --shared->users)
        return;
    void *key = (void *)shared->hh.key;
    HASH_DEL(set->counters->sets, shared);
    free(key);
    free_shared(shared);
}

struct pmc_totals *pmc_set_row(const struct pmc_set *set, struct pmc_table *table, int cpu,
                               uint64_t scope)
{
    struct pmc_totals *row = pmc_table_row(table, set->count, cpu, scope);

    for (size_t i = 0; row && i < set->count; i++)
        row->events[i].snapshot = set->events[i].snapshot;
    return row;
}
