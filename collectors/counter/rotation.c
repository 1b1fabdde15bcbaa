#include "rotation.h"

#include <stdio.h>
#include <string.h>

#include "backend.h"
#include "fit.h"
#include "pmc/cgroup.h"

#define TURN (25 * PMC_MILLISECOND)
/* A process's first is longer, so that a short command is counted whole. */
#define FIRST_TURN (200 * PMC_MILLISECOND)

enum {
    TURNS_FOR_ONE_SWITCH = 50, /* with many CPUs, turns grow so that switching takes 2% of one */
    MOST_COUNTERS = 64,        /* more events than any PMU holds */
    OTHER_SETS = 4,
    MOST_NAMED = 3,
};

/* Whether `other` is on the PMU wherever the target of `counter` runs. */
static bool competes(const struct pmc_counter *other, const struct pmc_counter *counter)
{
    return other->set->pmu == counter->set->pmu &&
           (!other->cgroup ||
            (counter->cgroup && pmc_cgroup_within(counter->cgroup, other->cgroup)));
}

static bool is_open_on(const struct pmc_counter *counter, int cpu)
{
    pmc_rows_foreach(row, counter)
        if (row->cpu == cpu)
            return row->handles;
    return false;
}

/* The CPU on which a process meets the most of our events, or -1 if it meets none. */
static int fullest_cpu(const struct pmc_rotation *rotation, const struct pmc_counter *process)
{
    unsigned events[PMC_MAX_CPUS] = {0}, most = 0;
    const struct pmc_counter *other;
    int fullest = -1;

    LIST_FOREACH(other, &rotation->of_cpus, link) {
        if (!competes(other, process))
            continue;
        pmc_rows_foreach(row, other) {
            if (row->handles && (events[row->cpu] += other->set->count) > most) {
                most = events[row->cpu];
                fullest = row->cpu;
            }
        }
    }
    return fullest;
}

/* Adds a set's events to a list, in front if they must lead. False if the list is full. */
static bool add_events(const struct perf_event_attr **events, size_t *count,
                       const struct pmc_set *set)
{
    size_t at = set->has_leader ? 0 : *count;

    if (*count + set->count > MOST_COUNTERS)
        return false;
    memmove(events + at + set->count, events + at, (*count - at) * sizeof *events);
    for (size_t i = 0; i < set->count; i++)
        events[at + i] = set->events[i].attr;
    *count += set->count;
    return true;
}

static bool has_room(const struct pmc_rotation *rotation, const struct pmc_counter *process)
{
    const struct perf_event_attr *events[MOST_COUNTERS];
    const struct pmc_counter *other;
    size_t count = 0, culprit;

    if (LIST_EMPTY(&rotation->of_cpus))
        return true;
    struct pmc_perf_target target = {PMC_ON_CPU, .cpu = fullest_cpu(rotation, process)};
    if (target.cpu < 0)
        return true;

    bool listed = add_events(events, &count, process->set);
    LIST_FOREACH(other, &rotation->of_cpus, link)
        if (listed && competes(other, process) && is_open_on(other, target.cpu))
            listed = add_events(events, &count, other->set);
    return listed &&
           pmc_events_fit(rotation->host, process->set->pmu, events, count, target, &culprit);
}

static bool is_in_the_way(const struct pmc_rotation *rotation, const struct pmc_counter *counter)
{
    const struct pmc_counter *process;

    LIST_FOREACH(process, &rotation->of_processes, link)
        if (process->takes_turns && competes(counter, process))
            return true;
    return false;
}

static void review(struct pmc_rotation *rotation)
{
    struct pmc_counter *process;
    bool crowded = false;

    LIST_FOREACH(process, &rotation->of_processes, link)
        crowded |= process->takes_turns = !has_room(rotation, process);
    rotation->crowded = crowded;
    rotation->changed = false;
}

static void give_turn(struct pmc_rotation *rotation, bool to_processes, int64_t length)
{
    int64_t began = pmc_now();
    struct pmc_counter *counter;

    rotation->is_processes_turn = to_processes;
    LIST_FOREACH(counter, &rotation->of_cpus, link) {
        enum pmc_set_state before = pmc_counter_state(counter);

        counter->takes_turns = rotation->crowded && is_in_the_way(rotation, counter);
        counter->yields = counter->takes_turns && to_processes;
        if (pmc_counter_state(counter) != before)
            pmc_counter_apply(counter);
    }

    /* The quicker of two switches counts, or being preempted once would starve a side for long. */
    int64_t now = pmc_now(), cost = PMC_MIN(now - began, rotation->switching);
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

/* While turns are being taken, a change waits for the end of the one under way. */
void pmc_rotation_changed(struct pmc_rotation *rotation)
{
    rotation->changed = true;
    if (rotation->crowded == LIST_EMPTY(&rotation->of_processes))
        pmc_loop_schedule(rotation->host->loop, &rotation->timer, pmc_now());
}

void pmc_rotation_join(struct pmc_rotation *rotation, struct pmc_counter *counter)
{
    rotation->timer.fire = next_turn;
    rotation->timer.data = rotation;
    counter->claims = true;
    if (!counter->of_process) {
        LIST_INSERT_HEAD(&rotation->of_cpus, counter, link);
        pmc_rotation_changed(rotation);
        return;
    }

    LIST_INSERT_HEAD(&rotation->of_processes, counter, link);
    counter->takes_turns = !has_room(rotation, counter);
    if (counter->takes_turns && !rotation->crowded) {
        rotation->crowded = true;
        give_turn(rotation, true, FIRST_TURN);
    }
}

void pmc_rotation_leave(struct pmc_rotation *rotation, struct pmc_counter *counter)
{
    LIST_REMOVE(counter, link);
    counter->claims = counter->takes_turns = counter->yields = false;
    pmc_rotation_changed(rotation);
}

/* Behind its owner's other sets and a few more, and perhaps behind a process. */
int64_t pmc_rotation_round(const struct pmc_rotation *rotation, const struct pmc_counter *counter)
{
    return (int64_t)(counter->set->siblings + 1 + OTHER_SETS) * PMC_LONGEST_TURN +
           (rotation->crowded ? FIRST_TURN : 0);
}

struct holders {
    const struct pmc_object *starved, *named[MOST_NAMED];
    size_t count;
    bool more;
};

static void add_holder(struct holders *holders, const struct pmc_object *object)
{
    for (size_t i = 0; i < holders->count; i++)
        if (holders->named[i] == object)
            return;
    if (object == holders->starved)
        return;
    /* A job is not told the names of others' objects. */
    if (holders->count == MOST_NAMED || (holders->starved->job && object && object->job &&
                                         strcmp(object->job, holders->starved->job) != 0))
        holders->more = true;
    else
        holders->named[holders->count++] = object;
}

void pmc_rotation_blame(const struct pmc_rotation *rotation, const struct pmc_counter *counter,
                        struct pmc_error *error)
{
    struct holders holders = {.starved = counter->set->owner};
    char list[sizeof error->hint] = "", *end = list;
    const struct pmc_counter *other;
    const struct pmc_pinner *pinner;

    LIST_FOREACH(pinner, &rotation->pinners, link)
        if (counter->set->pmu->class == PMC_PMU_CORE)
            add_holder(&holders, pinner->object);
    LIST_FOREACH(other, &rotation->of_cpus, link)
        if (competes(other, counter))
            add_holder(&holders, other->set->owner);

    if (pmc_watchdog_is_on(rotation->host, counter->set->pmu))
        end = stpcpy(end, ", the NMI watchdog (sysctl kernel.nmi_watchdog)");
    for (size_t i = 0; i < holders.count; i++) {
        const struct pmc_object *object = holders.named[i];

        end += object ? sprintf(end, ", %s %s", object->kind->name, object->name)
                      : sprintf(end, ", the ipc preset or an observe slice");
    }
    if (end == list && !holders.more)
        pmc_error_hint(error, "another program holds the counters: stop it, or use smaller sets");
    else
        pmc_error_hint(error, "use smaller sets, or stop what holds counters: %s%s, or a profiler",
                       holders.more ? "other groups" : "", list + (holders.more ? 0 : 2));
}
