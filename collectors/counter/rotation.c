#include "rotation.h"

#include <stdlib.h>
#include <string.h>

#include "counters.h"
#include "fit.h"
#include "pmc/cgroup.h"

#define TURN (25 * PMC_MILLISECOND)
/* A process's first is longer, so that a short command is counted whole. */
#define FIRST_TURN (200 * PMC_MILLISECOND)

enum {
    TURNS_FOR_ONE_SWITCH = 50, /* with many CPUs, turns grow so that switching takes 2% of one */
    MOST_COUNTERS = 64,        /* more events than any PMU holds */
    OTHER_SETS = 4,
};

static bool is_on_core(const struct pmc_shared_set *set)
{
    return set->pmu->class == PMC_PMU_CORE;
}

bool pmc_handle_competes(const struct pmc_handle *handle, const struct pmc_counter *counter)
{
    if (handle->set->pmu != counter->set->shared->pmu)
        return false;
    if (!handle->cgroup)
        return true;
    return counter->cgroup && pmc_cgroup_within(counter->cgroup, handle->cgroup);
}

/* The CPU on which a process meets the most of our events, or -1 if it meets none. */
static int fullest_cpu(const struct pmc_rotation *rotation, const struct pmc_counter *process)
{
    unsigned events[PMC_MAX_CPUS] = {0};
    const struct pmc_handle *handle;
    int fullest = -1;

    LIST_FOREACH(handle, &rotation->handles, rotation_link) {
        int cpu = handle->group->target.cpu;

        if (!pmc_handle_competes(handle, process))
            continue;
        events[cpu] += handle->set->count;
        if (fullest < 0 || events[cpu] > events[fullest])
            fullest = cpu;
    }
    return fullest;
}

/* Adds a set's events to a list, in front if they must lead. False if the list is full. */
static bool add_events(const struct perf_event_attr **events, size_t *count,
                       const struct pmc_shared_set *set)
{
    size_t at = set->members[0].encoding.topdown == PMC_TOPDOWN_SLOTS ? 0 : *count;

    if (*count + set->count > MOST_COUNTERS)
        return false;
    memmove(events + at + set->count, events + at, (*count - at) * sizeof *events);
    for (size_t i = 0; i < set->count; i++)
        events[at + i] = &set->members[i].encoding.attr;
    *count += set->count;
    return true;
}

static bool has_room(const struct pmc_rotation *rotation, const struct pmc_counter *process)
{
    const struct pmc_shared_set *set = process->set->shared;
    const struct perf_event_attr *events[MOST_COUNTERS];
    const struct pmc_handle *handle;
    size_t count = 0, culprit;

    if (LIST_EMPTY(&rotation->handles))
        return true;
    struct pmc_perf_target target = {PMC_ON_CPU, .cpu = fullest_cpu(rotation, process)};
    if (target.cpu < 0)
        return true;

    if (!add_events(events, &count, set))
        return false;
    LIST_FOREACH(handle, &rotation->handles, rotation_link)
        if (handle->group->target.cpu == target.cpu && pmc_handle_competes(handle, process) &&
            !add_events(events, &count, handle->set))
            return false;
    return pmc_events_fit(rotation->host, set->pmu, events, count, target, &culprit);
}

static bool is_in_the_way(const struct pmc_rotation *rotation, const struct pmc_handle *handle)
{
    const struct pmc_counter *process;

    LIST_FOREACH(process, &rotation->processes, link)
        if (process->takes_turns && pmc_handle_competes(handle, process))
            return true;
    return false;
}

static void review(struct pmc_rotation *rotation)
{
    struct pmc_counter *process;
    bool crowded = false;

    LIST_FOREACH(process, &rotation->processes, link) {
        process->takes_turns = !has_room(rotation, process);
        crowded |= process->takes_turns;
    }
    rotation->crowded = crowded;
    rotation->changed = false;
}

static void give_turn(struct pmc_rotation *rotation, bool to_processes, int64_t length)
{
    int64_t began = pmc_now();
    struct pmc_handle *handle;

    rotation->is_processes_turn = to_processes;
    LIST_FOREACH(handle, &rotation->handles, rotation_link) {
        enum pmc_group_state state = PMC_GROUP_ON;

        if (rotation->crowded && is_in_the_way(rotation, handle))
            state = to_processes ? PMC_GROUP_YIELDS : PMC_GROUP_HAS_TURN;
        if (state != handle->when_on) {
            handle->when_on = state;
            pmc_handle_switch(handle);
        }
    }

    /* The quicker of two switches counts, or being preempted once would starve a side for long. */
    int64_t now = pmc_now();
    int64_t cost = PMC_MIN(now - began, rotation->switching);
    int64_t due = now + PMC_MAX(length, TURNS_FOR_ONE_SWITCH * cost);

    rotation->switching = now - began;
    pmc_loop_schedule(rotation->host->loop, &rotation->timer, rotation->crowded ? due : 0);
}

static void next_turn(void *data)
{
    struct pmc_rotation *rotation = data;

    if (rotation->changed)
        review(rotation);
    give_turn(rotation, rotation->crowded && !rotation->is_processes_turn, TURN);
}

struct pmc_rotation *pmc_rotation_new(const struct pmc_host *host)
{
    struct pmc_rotation *rotation = malloc(sizeof *rotation);

    if (rotation)
        *rotation = (struct pmc_rotation){host, .timer = {.fire = next_turn, .data = rotation}};
    return rotation;
}

void pmc_rotation_free(struct pmc_rotation *rotation)
{
    if (rotation)
        pmc_loop_schedule(rotation->host->loop, &rotation->timer, 0);
    free(rotation);
}

/* While turns are being taken, a change waits for the end of the one under way. */
static void note_change(struct pmc_rotation *rotation)
{
    bool has_processes = !LIST_EMPTY(&rotation->processes);
    bool turns_may_begin = !rotation->crowded && has_processes;
    bool turns_are_over = rotation->crowded && !has_processes;

    rotation->changed = true;
    if (turns_may_begin || turns_are_over)
        pmc_loop_schedule(rotation->host->loop, &rotation->timer, pmc_now());
}

void pmc_rotation_add_handle(struct pmc_rotation *rotation, struct pmc_handle *handle)
{
    if (!is_on_core(handle->set))
        return;
    LIST_INSERT_HEAD(&rotation->handles, handle, rotation_link);
    note_change(rotation);
}

void pmc_rotation_remove_handle(struct pmc_rotation *rotation, struct pmc_handle *handle)
{
    if (!is_on_core(handle->set))
        return;
    LIST_REMOVE(handle, rotation_link);
    handle->when_on = PMC_GROUP_ON;
    note_change(rotation);
}

void pmc_rotation_add_process(struct pmc_rotation *rotation, struct pmc_counter *process)
{
    if (!is_on_core(process->set->shared))
        return;
    LIST_INSERT_HEAD(&rotation->processes, process, link);
    process->takes_turns = !has_room(rotation, process);
    if (process->takes_turns && !rotation->crowded) {
        rotation->crowded = true;
        give_turn(rotation, true, FIRST_TURN);
    }
}

void pmc_rotation_remove_process(struct pmc_rotation *rotation, struct pmc_counter *process)
{
    if (!is_on_core(process->set->shared))
        return;
    LIST_REMOVE(process, link);
    process->takes_turns = false;
    note_change(rotation);
}

/* Behind its owner's other sets and a few more, and perhaps behind a process. */
int64_t pmc_set_round(const struct pmc_set *set)
{
    return (int64_t)(set->siblings + 1 + OTHER_SETS) * PMC_LONGEST_TURN +
           (set->counters->rotation->crowded ? FIRST_TURN : 0);
}
