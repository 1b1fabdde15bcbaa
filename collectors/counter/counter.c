/* A counter's rows, and the way from its back end's handles into them. */
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "fit.h"
#include "module.h"

size_t pmc_set_descriptors(const struct pmc_set *set, struct pmc_perf_target target)
{
    return set->backend->descriptors(set, target);
}

static struct pmc_scope *find_scope(struct pmc_counter *counter, uint64_t id)
{
    struct pmc_scope **link = &counter->scopes, *scope;

    while (*link && (*link)->id < id)
        link = &(*link)->next;
    if (*link && (*link)->id == id)
        return *link;
    if (!(scope = malloc(sizeof *scope)))
        return NULL;
    *scope = (struct pmc_scope){.next = *link, .id = id};
    return *link = scope;
}

struct pmc_totals *pmc_counter_row(struct pmc_counter *counter, int cpu, uint64_t scope_id)
{
    const struct pmc_set *set = counter->set;
    struct pmc_scope *scope = find_scope(counter, scope_id);
    struct pmc_totals **link = &counter->rows, *row;

    if (!scope)
        return NULL;
    for (row = scope->rows; row; row = row->next_in_scope)
        if (row->cpu == cpu)
            return row;

    if (!(row = calloc(1, sizeof *row + set->count * sizeof *row->events)))
        return NULL;
    while (*link && (*link)->cpu < cpu)
        link = &(*link)->next;
    *row = (struct pmc_totals){
        .next = *link, .next_in_scope = scope->rows, .cpu = cpu, .count = set->count};
    for (size_t i = 0; i < set->count; i++)
        row->events[i].snapshot = set->events[i].snapshot;
    return *link = scope->rows = row;
}

void pmc_counter_clear(struct pmc_counter *counter)
{
    pmc_counter_claim(counter, false);
    for (struct pmc_totals *row; (row = counter->rows); free(row)) {
        pmc_counter_detach(counter, row, 0);
        counter->rows = row->next;
    }
    for (struct pmc_scope *scope; (scope = counter->scopes); free(scope)) {
        pmc_labels_free(scope->labels);
        counter->scopes = scope->next;
    }
    counter->running = false;
}

bool pmc_counter_attach(struct pmc_counter *counter, struct pmc_totals *row,
                        struct pmc_perf_target target, size_t *culprit)
{
    const struct pmc_set *set = counter->set;

    target.cpu = row->cpu;
    struct pmc_handle *handle = set->backend->open(set, target, culprit);
    if (!handle)
        return false;
    *handle = (struct pmc_handle){row->handles, target.kind == PMC_ON_THREAD ? target.id : 0};
    row->handles = handle;
    row->fault = PMC_NO_ERROR;

    if (counter->running)
        set->backend->run(handle, pmc_counter_state(counter));
    if (counter->claims)
        pmc_rotation_changed(&set->counters->rotation);
    return true;
}

void pmc_counter_detach(struct pmc_counter *counter, struct pmc_totals *row, pid_t thread)
{
    for (struct pmc_handle **link = &row->handles, *handle; (handle = *link);) {
        if (thread && handle->thread != thread) {
            link = &handle->next;
        } else {
            *link = handle->next;
            counter->set->backend->close(handle);
        }
    }
}

void pmc_counter_claim(struct pmc_counter *counter, bool wanted)
{
    const struct pmc_set *set = counter->set;

    if (counter->claims && !wanted)
        pmc_rotation_leave(&set->counters->rotation, counter);
    else if (wanted && !counter->claims && set->pmu->class == PMC_PMU_CORE &&
             !set->backend->indirect)
        pmc_rotation_join(&set->counters->rotation, counter);
}

void pmc_counter_run(struct pmc_counter *counter, bool running)
{
    counter->running = running;
    pmc_counter_claim(counter, running);
    pmc_counter_apply(counter);
}

int64_t pmc_counter_round(const struct pmc_counter *counter)
{
    return pmc_rotation_round(&counter->set->counters->rotation, counter);
}

unsigned pmc_counter_read(struct pmc_counter *counter, struct pmc_totals *row, bool keep)
{
    const struct pmc_set *set = counter->set;
    struct pmc_delta delta;
    unsigned news = 0;

    memset(&delta, 0, offsetof(struct pmc_delta, values) + set->count * sizeof *delta.values);
    for (struct pmc_handle *handle = row->handles; handle; handle = handle->next)
        news |= set->backend->read(handle, &delta);

    if (news & PMC_READ_CLOSED)
        pmc_counter_detach(counter, row, 0);
    if (news & PMC_READ_FAILED)
        row->fault = PMC_READ_ERROR;
    else if (row->handles && row->fault == PMC_READ_ERROR)
        row->fault = PMC_NO_ERROR;
    if (keep)
        pmc_totals_add(row, &delta, pmc_counter_round(counter));
    return news | (delta.unseen || delta.lost ? PMC_READ_LOST : 0);
}

void pmc_counter_blame(const struct pmc_counter *counter, struct pmc_error *error)
{
    pmc_rotation_blame(&counter->set->counters->rotation, counter, error);
}

void pmc_pinner_set(struct pmc_pinner *pinner, struct pmc_counters *counters,
                    const struct pmc_object *object)
{
    if (pinner->object)
        LIST_REMOVE(pinner, link);
    pinner->object = object;
    if (object)
        LIST_INSERT_HEAD(&counters->rotation.pinners, pinner, link);
}

bool pmc_set_probe(const struct pmc_set *set, struct pmc_perf_target target, size_t *culprit)
{
    const struct perf_event_attr *events[PMC_MAX_EVENTS];

    for (size_t i = 0; i < set->count; i++)
        events[i] = set->events[i].attr;
    return pmc_events_fit(set->counters->host, set->pmu, events, set->count, target, culprit);
}

bool pmc_set_meets_watchdog(const struct pmc_set *set)
{
    return pmc_watchdog_is_on(set->counters->host, set->pmu);
}
