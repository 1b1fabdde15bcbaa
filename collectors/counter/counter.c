/* A counter's cursors, and the way from their handles into its rows. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "counters.h"
#include "handle.h"
#include "pmc/perf_ring.h"
#include "rotation.h"
#include "samples.h"

#define cursors_foreach(cursor, row)                                                               \
    for (struct pmc_cursor * (cursor) = (row)->cursors; (cursor); (cursor) = (cursor)->next)

static struct pmc_rotation *rotation_of(const struct pmc_counter *counter)
{
    return counter->set->counters->rotation;
}

static unsigned growth(const struct pmc_counter *counter, struct pmc_cursor *cursor,
                       struct pmc_delta *delta)
{
    return pmc_handle_growth(cursor->handle, counter->set, &cursor->times, cursor->values, delta);
}

/* The handle must have been fetched, unless it is new. */
static void start_cursor(struct pmc_counter *counter, struct pmc_cursor *cursor)
{
    struct pmc_handle *handle = cursor->handle;
    struct pmc_delta earlier;

    pmc_delta_clear(&earlier, counter->set->count);
    counter->problems |= growth(counter, cursor, &earlier) & PMC_HANDLE_DEAD;
    cursor->counting = true;
    if (!pmc_handle_add_runner(handle))
        return;
    if (!counter->of_process)
        pmc_rotation_add_handle(rotation_of(counter), handle);
    if (!counter->awaits_exec)
        pmc_handle_switch(handle);
}

/* Returns whether the handle is no longer wanted on. */
static bool stop_running(const struct pmc_counter *counter, struct pmc_handle *handle)
{
    if (!pmc_handle_remove_runner(handle))
        return false;
    if (!counter->of_process)
        pmc_rotation_remove_handle(rotation_of(counter), handle);
    return true;
}

static size_t event_of(const struct pmc_set *set, size_t member)
{
    size_t index = 0;

    while (index < set->count && set->events[index].member != member)
        index++;
    return index;
}

/* One that others have open is read first: that gives the baseline, and shows if it has died. */
static struct pmc_handle *open_handle(const struct pmc_counter *counter,
                                      struct pmc_perf_target target, size_t *culprit)
{
    struct pmc_shared_set *shared = counter->set->shared;
    size_t member;
    struct pmc_handle *handle = pmc_handle_open(shared, target, counter->cgroup, &member);

    if (handle && handle->holders > 1) {
        pmc_handle_fetch(handle);
        if (pmc_handle_is_dead(handle)) {
            pmc_handle_release(handle, false);
            handle = pmc_handle_open(shared, target, counter->cgroup, &member);
        }
    }
    if (!handle)
        *culprit = event_of(counter->set, member);
    return handle;
}

bool pmc_counter_attach(struct pmc_counter *counter, struct pmc_totals *row,
                        struct pmc_perf_target target, size_t *culprit)
{
    const struct pmc_set *set = counter->set;

    *culprit = set->count;
    target.cpu = row->cpu;
    struct pmc_handle *handle = open_handle(counter, target, culprit);
    if (!handle)
        return false;
    struct pmc_cursor *cursor = calloc(1, sizeof *cursor + set->count * sizeof *cursor->values);
    if (!cursor || (counter->samples && !pmc_samples_add(counter->samples, handle))) {
        free(cursor);
        pmc_handle_release(handle, false);
        errno = ENOMEM;
        return false;
    }

    *cursor = (struct pmc_cursor){row->cursors, handle, .owner = set->owner};
    LIST_INSERT_HEAD(&handle->cursors, cursor, link);
    row->cursors = cursor;
    row->fault = PMC_NO_ERROR;
    if (counter->running)
        start_cursor(counter, cursor);
    return true;
}

static void free_cursor(const struct pmc_counter *counter, struct pmc_cursor *cursor)
{
    struct pmc_handle *handle = cursor->handle;

    if (counter->samples)
        pmc_samples_remove(counter->samples, handle);
    if (counter->running && stop_running(counter, handle) && handle->holders > 1)
        pmc_handle_switch(handle);
    LIST_REMOVE(cursor, link);
    pmc_handle_release(handle, counter->set->slow_to_close);
    free(cursor);
}

void pmc_counter_detach(struct pmc_counter *counter, struct pmc_totals *row, pid_t thread)
{
    struct pmc_cursor **link = &row->cursors;

    while (*link) {
        struct pmc_cursor *cursor = *link;

        if (thread && cursor->handle->group->target.id != thread) {
            link = &cursor->next;
        } else {
            *link = cursor->next;
            free_cursor(counter, cursor);
        }
    }
}

void pmc_counter_close(struct pmc_counter *counter)
{
    pmc_rows_foreach(row, counter->table)
        pmc_counter_detach(counter, row, 0);
    if (counter->running && counter->of_process)
        pmc_rotation_remove_process(rotation_of(counter), counter);
    counter->running = false;
    pmc_samples_free(counter->samples);
    counter->samples = NULL;
}

/* An event hangs up when the last task that has it ends, but only one with a ring tells. */
static bool has_tasks(const struct pmc_handle *handle)
{
    struct pollfd question = {.fd = handle->group->fds[0]};
    struct pmc_perf_ring ring;

    if (!pmc_perf_ring_map(&ring, question.fd, 0))
        return false;
    poll(&question, 1, 0);
    pmc_perf_ring_unmap(&ring);
    return !(question.revents & POLLHUP);
}

bool pmc_counter_has_tasks(const struct pmc_counter *counter)
{
    pmc_rows_foreach(row, counter->table)
        cursors_foreach(cursor, row)
            if (has_tasks(cursor->handle))
                return true;
    return false;
}

bool pmc_row_is_dead(const struct pmc_totals *row)
{
    cursors_foreach(cursor, row)
        if (pmc_handle_is_dead(cursor->handle))
            return true;
    return false;
}

void pmc_counter_queue(struct pmc_counter *counter)
{
    pmc_rows_foreach(row, counter->table)
        cursors_foreach(cursor, row)
            if (cursor->counting)
                pmc_handle_queue(cursor->handle);
}

bool pmc_counter_fetch(struct pmc_counter *counter)
{
    bool good = true;

    pmc_rows_foreach(row, counter->table)
        cursors_foreach(cursor, row)
            good &= pmc_handle_fetch(cursor->handle);
    return good;
}

static unsigned fold_row(const struct pmc_counter *counter, struct pmc_totals *row, int64_t round)
{
    struct pmc_delta delta;
    unsigned problems = 0;
    bool any = false;

    pmc_delta_clear(&delta, row->count);
    cursors_foreach(cursor, row) {
        if (!cursor->counting)
            continue;
        any = true;
        unsigned own = growth(counter, cursor, &delta);
        problems |= own;
        /* If the read at a stop fails, a later one will do, while no one else runs the handle. */
        if (!counter->running)
            cursor->counting = own & PMC_READ_FAILED && !cursor->handle->running_users;
    }
    if (!any)
        return 0;

    if (row->fault == PMC_READ_ERROR)
        row->fault = PMC_NO_ERROR;
    pmc_totals_add(row, &delta, round);
    if (problems & (PMC_READ_FAILED | PMC_COUNT_STUCK))
        row->fault = PMC_READ_ERROR;
    return problems;
}

unsigned pmc_counter_fold(struct pmc_counter *counter)
{
    int64_t round = pmc_set_round(counter->set);
    unsigned problems = counter->problems;

    counter->problems = 0;
    pmc_rows_foreach(row, counter->table)
        problems |= fold_row(counter, row, round);
    return problems;
}

static void start(struct pmc_counter *counter)
{
    if (counter->of_process)
        pmc_rotation_add_process(rotation_of(counter), counter);
    pmc_rows_foreach(row, counter->table) {
        cursors_foreach(cursor, row) {
            pmc_handle_fetch(cursor->handle);
            start_cursor(counter, cursor);
        }
    }
}

static void stop(struct pmc_counter *counter)
{
    pmc_rows_foreach(row, counter->table)
        cursors_foreach(cursor, row)
            if (stop_running(counter, cursor->handle))
                pmc_handle_switch(cursor->handle);
    if (counter->of_process)
        pmc_rotation_remove_process(rotation_of(counter), counter);
    pmc_counter_fetch(counter);
    counter->problems = pmc_counter_fold(counter) & ~PMC_READ_FAILED;
}

void pmc_counter_run(struct pmc_counter *counter, bool running)
{
    if (running == counter->running)
        return;
    counter->running = running;
    if (running)
        start(counter);
    else
        stop(counter);
    if (counter->samples)
        pmc_samples_run(counter->samples, running);
}

/* Exec has switched the handles on, whether or not the counter was running. */
void pmc_counter_executed(struct pmc_counter *counter)
{
    counter->awaits_exec = false;
    pmc_rows_foreach(row, counter->table)
        cursors_foreach(cursor, row)
            pmc_handle_switch(cursor->handle);
}

bool pmc_counter_allow_samples(struct pmc_counter *counter)
{
    counter->samples = pmc_samples_new(counter->set);
    return counter->samples != NULL;
}
