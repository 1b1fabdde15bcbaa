#include "probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/group/core/target.h"
#include "sets.h"

/* Whether the kernel takes an event with no company but the leader that it may need. */
static bool opens_alone(const struct pmc_set *set, size_t index, struct pmc_perf_target where)
{
    struct pmc_set_event events[] = {set->events[0], set->events[index]};
    struct pmc_set alone = *set;
    size_t unused;

    alone.events = events + !set->has_leader;
    alone.count = 1 + set->has_leader;
    return pmc_set_probe(&alone, where, &unused);
}

static void explain(const struct pmc_group *group, const struct pmc_set *set, size_t culprit,
                    struct pmc_perf_target where, struct pmc_error *error)
{
    bool crowded = culprit > 0 && errno == EINVAL;

    pmc_group_refusal(group, &(struct pmc_counter){.set = set}, culprit, error);
    if (!crowded || !opens_alone(set, culprit, where))
        return;

    bool watchdog = pmc_set_meets_watchdog(set);
    pmc_error_set(error, PMC_LIMIT, "",
                  "%s does not fit on the PMU %s beside the %zu events before it%s",
                  pmc_event_at(set, culprit)->name, set->pmu->name, culprit,
                  watchdog ? " and the NMI watchdog" : "");
    pmc_error_hint(error, "split the list into sets, which take turns, of at most %zu events%s",
                   culprit, watchdog ? "; or set the sysctl kernel.nmi_watchdog to 0" : "");
}

/* A process is stood in for by the daemon, which needs the same privilege and never calls exec. */
static bool probe_set(struct pmc_group *group, struct pmc_group_set *entry, struct pmc_error *error)
{
    struct pmc_perf_target where = {group->type->by_thread ? PMC_ON_THREAD : PMC_ON_CPU,
                                    .at_exec = true};
    struct pmc_set *set = &entry->set;
    struct pmc_cpus cpus;
    size_t culprit;

    pmc_group_set_cpus(group, entry, &cpus);
    where.cpu = pmc_cpus_next(&cpus, 0);

    while (where.cpu >= 0 && set->count && !(entry->probed = pmc_set_probe(set, where, &culprit))) {
        if (pmc_errno_kind(errno) == PMC_LIMIT) /* no fault of the event's */
            return pmc_group_refusal(group, &(struct pmc_counter){.set = set}, culprit, error);
        explain(group, set, culprit, where, error);
        if (!pmc_group_do_without(group, pmc_event_at(set, culprit), error))
            return false;
        memmove(set->events + culprit, set->events + culprit + 1,
                (--set->count - culprit) * sizeof *set->events);
        set->has_leader &= culprit > 0;
    }
    return true;
}

static bool was_probed(const struct pmc_group *group, const struct pmc_group_event *event)
{
    pmc_sets_foreach(set, group)
        for (size_t i = 0; set->probed && i < set->set.count; i++)
            if (pmc_event_at(&set->set, i) == event)
                return true;
    return false;
}

static void drop_empty_sets(struct pmc_group *group)
{
    size_t kept = 0;

    pmc_sets_foreach(set, group) {
        if (set->set.count)
            group->sets[kept++] = *set;
        else
            free(set->set.events);
    }
    group->set_count = kept;
}

bool pmc_group_probe(struct pmc_group *group, struct pmc_error *error)
{
    bool any = !group->set_count; /* as with tool events alone */

    pmc_sets_foreach(set, group) {
        if (!probe_set(group, set, error))
            return false;
        any |= set->probed;
    }
    drop_empty_sets(group);

    pmc_events_foreach(event, group) {
        if (event->fault || event->tool || was_probed(group, event))
            continue;
        pmc_error_set(error, PMC_OFFLINE, "name other cpus",
                      "no online CPU of those chosen counts %s", event->name);
        if (!pmc_group_do_without(group, event, error))
            return false;
    }
    return any; /* or else the error holds the last event's cause */
}
