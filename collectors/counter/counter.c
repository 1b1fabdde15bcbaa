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

static struct pmc_totals *new_row(const struct pmc_set *set, int cpu)
{
    struct pmc_totals *row = calloc(1, sizeof *row + set->count * sizeof *row->events);

    if (!row)
        return NULL;
    row->cpu = cpu;
    row->count = set->count;
    for (size_t i = 0; i < set->count; i++)
        row->events[i].snapshot = set->events[i].snapshot;
    return row;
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

    if (!(row = new_row(set, cpu)) || (set->sampled && !(row->ahead = new_row(set, cpu)))) {
        free(row);
        return NULL;
    }
    while (*link && (*link)->cpu < cpu)
        link = &(*link)->next;
    row->next = *link;
    row->next_in_scope = scope->rows;
    pmc_set_lock(set);
    *link = scope->rows = row;
    pmc_set_unlock(set);
    return row;
}

void pmc_counter_clear(struct pmc_counter *counter)
{
    pmc_counter_claim(counter, false);
    for (struct pmc_totals *row; (row = counter->rows); free(row)) {
        pmc_counter_detach(counter, row, 0);
        counter->rows = row->next;
        free(row->ahead);
    }
    for (struct pmc_scope *scope; (scope = counter->scopes); free(scope)) {
        pmc_labels_free(scope->labels);
        counter->scopes = scope->next;
    }
    counter->running = false;
}

static struct pmc_totals *fed(struct pmc_totals *row)
{
    return row->ahead ? row->ahead : row;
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
    if (counter->running)
        set->backend->run(handle, pmc_counter_state(counter));

    pmc_set_lock(set);
    row->handles = handle;
    row->fault = fed(row)->fault = PMC_NO_ERROR;
    pmc_set_unlock(set);
    if (counter->claims)
        pmc_rotation_changed(&set->counters->rotation);
    return true;
}

void pmc_counter_detach(struct pmc_counter *counter, struct pmc_totals *row, pid_t thread)
{
    struct pmc_handle *closing = NULL;

    pmc_set_lock(counter->set);
    for (struct pmc_handle **link = &row->handles, *handle; (handle = *link);) {
        if (thread && handle->thread != thread) {
            link = &handle->next;
        } else {
            *link = handle->next;
            handle->next = closing;
            closing = handle;
        }
    }
    if (!row->handles)
        fed(row)->news = 0;
    if (row->ahead)
        pmc_totals_catch_up(row, row->ahead);
    pmc_set_unlock(counter->set);

    for (struct pmc_handle *handle; (handle = closing);) {
        closing = handle->next;
        counter->set->backend->close(handle);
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

void pmc_counter_apply(const struct pmc_counter *counter)
{
    pmc_rows_foreach(row, counter) {
        for (struct pmc_handle *handle = row->handles; handle; handle = handle->next) {
            pmc_set_lock(counter->set);
            counter->set->backend->run(handle, pmc_counter_state(counter));
            pmc_set_unlock(counter->set);
        }
    }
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

unsigned pmc_counter_gather(struct pmc_counter *counter, struct pmc_totals *row, bool keep)
{
    const struct pmc_set *set = counter->set;
    struct pmc_totals *totals = fed(row);
    struct pmc_delta delta;
    unsigned news = 0;

    if (totals->news & PMC_READ_CLOSED)
        return PMC_READ_CLOSED;
    memset(&delta, 0, offsetof(struct pmc_delta, values) + set->count * sizeof *delta.values);
    for (struct pmc_handle *handle = row->handles; handle; handle = handle->next)
        news |= set->backend->read(handle, &delta);

    if (news & PMC_READ_FAILED)
        totals->fault = PMC_READ_ERROR;
    else if (row->handles && totals->fault == PMC_READ_ERROR)
        totals->fault = PMC_NO_ERROR;
    if (keep)
        pmc_totals_add(totals, &delta, pmc_counter_round(counter));
    if (delta.unseen || delta.lost) {
        news |= PMC_READ_LOST;
        totals->lost_lately |= keep;
    }
    totals->news |= news & ~PMC_READ_FAILED;
    return news;
}

unsigned pmc_counter_read(struct pmc_counter *counter, struct pmc_totals *row, bool keep)
{
    pmc_set_lock(counter->set);
    unsigned news = pmc_counter_gather(counter, row, keep);
    news |= fed(row)->news;
    fed(row)->news &= PMC_READ_CLOSED;
    if (row->ahead && row->handles) {
        pmc_totals_catch_up(row, row->ahead);
        row->fault = row->ahead->fault;
    }
    pmc_set_unlock(counter->set);

    if (news & PMC_READ_CLOSED)
        pmc_counter_detach(counter, row, 0);
    return news;
}

enum pmc_sample_state pmc_counter_sample(struct pmc_counter *counter, double *counts)
{
    bool open = false, enabled = false, ran = false, broken = false;

    memset(counts, 0, counter->set->count * sizeof *counts);
    pmc_set_lock(counter->set);
    pmc_rows_foreach(row, counter) {
        struct pmc_totals *ahead = row->ahead;

        if (row->handles && !(pmc_counter_gather(counter, row, true) & PMC_READ_CLOSED)) {
            open = true;
            broken |= ahead->fault != PMC_NO_ERROR;
        }
        enabled |= pmc_total_since(&ahead->enabled, true) > 0;
        ran |= pmc_total_since(&ahead->running, true) > 0;
        broken |= ahead->lost_lately;
        ahead->lost_lately = false;
        for (size_t i = 0; i < ahead->count; i++)
            counts[i] += (double)pmc_total_since(&ahead->events[i].scaled, true);
        pmc_totals_reset(ahead);
    }
    pmc_set_unlock(counter->set);

    if (broken || (enabled && !ran))
        return PMC_SAMPLE_BROKEN;
    return open || ran ? PMC_SAMPLE_WHOLE : PMC_SAMPLE_ABSENT;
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
