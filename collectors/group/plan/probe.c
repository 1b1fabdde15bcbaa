#include "probe.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "collectors/group/core/target.h"
#include "sets.h"

/* Whether the kernel takes an event with no company but the leader that it may need. */
static bool opens_alone(const struct pmc_feed *feed, size_t index, struct pmc_perf_target where)
{
    struct pmc_set_event events[2];
    struct pmc_set alone = {feed->set.counters, .events = events};
    size_t unused;

    if (pmc_feed_has_slots(feed))
        events[alone.count++] = feed->set.events[0];
    events[alone.count++] = feed->set.events[index];
    return pmc_set_probe(&alone, where, &unused);
}

static void explain(const struct pmc_feed *feed, size_t culprit, struct pmc_perf_target where,
                    struct pmc_error *error)
{
    bool crowded = culprit > 0 && errno == EINVAL;

    pmc_feed_refusal(feed, NULL, culprit, error);
    if (!crowded || !opens_alone(feed, culprit, where))
        return;

    bool watchdog = pmc_set_meets_watchdog(&feed->set);
    pmc_error_set(error, PMC_LIMIT, "",
                  "%s does not fit on the PMU %s beside the %zu events before it%s",
                  pmc_event_at(feed, culprit)->name, feed->pmu->name, culprit,
                  watchdog ? " and the NMI watchdog" : "");
    pmc_error_hint(error, "split the list into sets, which take turns, of at most %zu events%s",
                   culprit, watchdog ? "; or set the sysctl kernel.nmi_watchdog to 0" : "");
}

static void drop_column(struct pmc_set *set, size_t index)
{
    set->count--;
    memmove(set->events + index, set->events + index + 1,
            (set->count - index) * sizeof *set->events);
}

/* A process is stood in for by the daemon, which needs the same privilege and never calls exec. */
static bool probe_feed(struct pmc_feed *feed, struct pmc_error *error)
{
    struct pmc_perf_target where = {feed->group->type->by_thread ? PMC_ON_THREAD : PMC_ON_CPU,
                                    .at_exec = true};
    struct pmc_cpus cpus;
    size_t culprit;

    pmc_feed_cpus(feed, &cpus);
    where.cpu = pmc_cpus_next(&cpus, 0);
    while (where.cpu >= 0 && feed->set.count) {
        feed->probed = pmc_set_probe(&feed->set, where, &culprit);
        if (feed->probed)
            break;
        if (pmc_errno_kind(errno) == PMC_LIMIT) /* no fault of the event's */
            return pmc_feed_refusal(feed, NULL, culprit, error);
        explain(feed, culprit, where, error);
        if (!pmc_group_do_without(feed->group, pmc_event_at(feed, culprit), error))
            return false;
        drop_column(&feed->set, culprit);
    }
    return true;
}

static bool was_probed(const struct pmc_group *group, const struct pmc_group_event *event)
{
    pmc_feeds_foreach(feed, group)
        for (size_t i = 0; feed->probed && i < feed->set.count; i++)
            if (pmc_event_at(feed, i) == event)
                return true;
    return false;
}

bool pmc_feed_prefers_ipc_registers(const struct pmc_feed *feed)
{
    const struct pmc_group_spec *spec = feed->group->spec;

    return feed->pmu && feed->list == 0 && feed->set.count == PMC_PAIR && spec->preset &&
           strcasecmp(spec->preset, "ipc") == 0 && pmc_group_spec_levels(spec) == PMC_LEVEL_ALL &&
           !pmc_group_spec_filters(spec);
}

static void prefer_ipc_registers(struct pmc_feed *feed)
{
    if (!pmc_feed_prefers_ipc_registers(feed))
        return;
    feed->group->plan.uses_ipc_registers = true;
    pmc_ipc_prefer_registers(&feed->set);
}

bool pmc_group_probe(struct pmc_group *group, struct pmc_error *error)
{
    bool any_set = false, any_probed = false;

    for (size_t i = 0; i < group->plan.feed_count && group->plan.feeds[i].pmu;) {
        struct pmc_feed *feed = &group->plan.feeds[i];

        if (!probe_feed(feed, error))
            return false;
        any_set = true;
        any_probed |= feed->probed;
        prefer_ipc_registers(feed);
        if (feed->set.count)
            i++;
        else
            pmc_group_drop_feed(group, feed);
    }

    pmc_events_foreach(event, group) {
        if (event->fault || event->tool || was_probed(group, event))
            continue;
        pmc_error_set(error, PMC_OFFLINE, "name other cpus",
                      "no online CPU of those chosen counts %s", event->name);
        if (!pmc_group_do_without(group, event, error))
            return false;
    }
    return any_probed || !any_set; /* or else the error holds the last event's cause */
}
