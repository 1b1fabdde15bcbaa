/* Opens each bundle once, stopped, to learn what the kernel makes of it without a target. */
#include <errno.h>
#include <string.h>

#include "private.h"

bool pmc_group_refusal(const struct pmc_group *group, const struct pmc_group_set *bundle,
                       size_t culprit, struct pmc_error *error)
{
    int number = errno;

    if (number == ENOBUFS && group->boundaries)
        return pmc_fail(error, PMC_LIMIT,
                        "give the daemon CAP_IPC_LOCK, raise its limit on locked memory "
                        "(LimitMEMLOCK=, or ulimit -l), or name fewer cpus",
                        "a filter on interrupts or idle time locks %d MiB for each CPU, and the "
                        "limit is reached",
                        PMC_RING_SIZE >> 20);

    if (number == ENOENT && bundle->tried && group->spec->cgroup)
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "write any controller, such as +pids, to the root's "
                        "cgroup.subtree_control; or mount perf_event's version 1 hierarchy",
                        "the perf_event controller does not know the cgroup %s",
                        group->spec->cgroup);

    const char *what = culprit < bundle->attrs.count ? bundle->members[culprit]->name
                       : group->boundaries           ? "the tracepoints that the filter needs"
                                                     : bundle->members[0]->name;
    return pmc_host_refusal(group->module->host, what, number, error);
}

static bool opens(const struct pmc_attrs *attrs, struct pmc_perf_target place, size_t *culprit)
{
    struct pmc_perf_group *counter = pmc_perf_group_open(attrs, place, culprit);
    bool opened = counter;

    pmc_perf_group_close(counter);
    return opened;
}

static void explain(const struct pmc_group *group, const struct pmc_group_set *bundle,
                    size_t culprit, struct pmc_perf_target place, struct pmc_error *error)
{
    struct pmc_attrs alone = {.events = &bundle->attrs.events[culprit], .count = 1};
    size_t unused;
    bool crowded = culprit > 0 && errno == EINVAL;

    pmc_group_refusal(group, bundle, culprit, error);
    if (!crowded || !opens(&alone, place, &unused))
        return;
    pmc_error_set(error, PMC_LIMIT, "",
                  "%s does not fit on the PMU %s beside the %zu events before it",
                  bundle->members[culprit]->name, bundle->pmu->name, culprit);
    pmc_error_hint(error, "split the list into sets, which take turns, of at most %zu events",
                   culprit);
}

static void expel(struct pmc_group_set *bundle, size_t index)
{
    size_t behind = --bundle->attrs.count - index;

    memmove(&bundle->members[index], &bundle->members[index + 1], behind * sizeof *bundle->members);
    memmove(&bundle->attrs.events[index], &bundle->attrs.events[index + 1],
            behind * sizeof *bundle->attrs.events);
}

/* A process is stood in for by the daemon, which needs the same privilege and never calls exec. */
static bool try_bundle(struct pmc_group *group, struct pmc_group_set *bundle,
                       struct pmc_error *error)
{
    struct pmc_perf_target place = {group->spec->pid ? PMC_ON_THREAD : PMC_ON_CPU, .at_exec = true};
    struct pmc_cpus cpus;

    pmc_group_set_cpus(group, bundle, &cpus);
    place.cpu = pmc_cpus_next(&cpus, 0);

    while (place.cpu >= 0 && bundle->attrs.count) {
        struct pmc_attrs bare = {.events = bundle->attrs.events, .count = bundle->attrs.count};
        size_t culprit;

        if ((bundle->tried = opens(&bare, place, &culprit)))
            break;
        if (culprit >= bare.count || pmc_errno_kind(errno) == PMC_LIMIT)
            return pmc_group_refusal(group, bundle, culprit, error); /* no fault of the event's */
        explain(group, bundle, culprit, place, error);
        if (!pmc_group_do_without(group, bundle->members[culprit], error))
            return false;
        expel(bundle, culprit);
    }
    return true;
}

static bool was_tried(const struct pmc_group *group, const struct pmc_member *member)
{
    pmc_sets_foreach(bundle, group)
        for (size_t i = 0; bundle->tried && i < bundle->attrs.count; i++)
            if (bundle->members[i] == member)
                return true;
    return false;
}

bool pmc_group_probe(struct pmc_group *group, struct pmc_error *error)
{
    bool any = false;

    for (struct pmc_group_set **link = &group->bundles, *bundle; (bundle = *link);) {
        if (!try_bundle(group, bundle, error))
            return false;
        any |= bundle->tried;
        if (bundle->attrs.count) {
            link = &bundle->next;
        } else {
            *link = bundle->next;
            pmc_group_set_free(bundle);
        }
    }

    for (size_t i = 0; i < group->member_count; i++) {
        struct pmc_member *member = &group->members[i];

        if (member->fault != PMC_NO_ERROR || was_tried(group, member))
            continue;
        pmc_error_set(error, PMC_OFFLINE, "name other cpus",
                      "no online CPU of those chosen counts %s", member->name);
        if (!pmc_group_do_without(group, member, error))
            return false;
    }
    return any; /* or else the error holds the last event's cause */
}
