/* Which targets and filters work on this host, found by trying each. */
#include <stdlib.h>
#include <unistd.h>

#include "cgroup/hierarchy.h"
#include "pmc/check.h"
#include "pmc/group.h"
#include "pmc/process.h"
#include "target/types.h"

/* Takes the spec, and arms a group with it that never runs. */
static struct pmc_object *arm(struct pmc_groups *groups, json_t *spec, struct pmc_error *error)
{
    struct pmc_object *object = pmc_object_new(&pmc_group_kind, groups, "check", spec, error);
    bool armed =
        object && pmc_group_kind.plan(object, error) && pmc_group_kind.open(object, NULL, error);

    json_decref(spec);
    error->field[0] = '\0';
    if (armed)
        return object;
    pmc_object_free(object);
    return NULL;
}

static bool can_arm(struct pmc_groups *groups, json_t *spec, struct pmc_error *error)
{
    struct pmc_object *object = arm(groups, spec, error);
    bool armed = object != NULL;

    pmc_object_free(object);
    return armed;
}

static json_t *check_bpf(struct pmc_groups *groups)
{
    json_t *checks = json_array();
    struct pmc_error error;
    struct pmc_object *object = arm(groups,
                                    json_pack("{s:s, s:s, s:i}", "events", "page-faults", "cgroups",
                                              "/", "cpus", pmc_cpus_next(&groups->host->online, 0)),
                                    &error);

    if (object && pmc_cgroups_use_bpf(object->self, &error))
        pmc_check_passed(checks, "cgroups_bpf",
                         "cgroups are counted through BPF, from their first instruction");
    else
        pmc_check_failed(checks, "cgroups_bpf", &error);
    pmc_object_free(object);
    return checks;
}

static void check_filter(struct pmc_groups *groups, json_t *checks, const char *name,
                         enum pmc_filter interrupts, enum pmc_filter idle)
{
    struct pmc_error error;
    struct pmc_boundaries *boundaries =
        pmc_boundaries_new(groups->catalogue, interrupts, idle, &error);

    if (boundaries)
        pmc_check_passed(checks, name, "measured with %zu tracepoints",
                         pmc_boundaries_count(boundaries));
    else
        pmc_check_failed(checks, name, &error);
    free(boundaries);
}

/* The daemon can count itself anywhere, which says nothing of the processes that users mean. */
static bool sees_other_processes(const struct pmc_host *host, struct pmc_error *error)
{
    if (pmc_in_first_namespace(host, PMC_PID_NAMESPACE))
        return true;
    return pmc_fail(
        error, PMC_UNSUPPORTED,
        "count cgroups, or give the container the host's pids (hostPID, or --pid=host)",
        "the daemon has a pid namespace of its own, and cannot see the host's processes");
}

static void check_pids(struct pmc_groups *groups, json_t *checks)
{
    struct pmc_error error;

    if (sees_other_processes(groups->host, &error) &&
        can_arm(groups, json_pack("{s:s, s:i}", "events", "page-faults:u", "pid", getpid()),
                &error))
        pmc_check_passed(checks, "pid_targets", "with their threads and later children");
    else
        pmc_check_failed(checks, "pid_targets", &error);
}

struct pmc_waiters *pmc_groups_prepare_check(struct pmc_groups *groups)
{
    return groups->bpf_check ? NULL : pmc_cgroup_follower_prepare(&groups->follower);
}

void pmc_groups_check(struct pmc_groups *groups, json_t *checks)
{
    json_t *on_root = json_pack("{s:s, s:s, s:i}", "events", "page-faults", "cgroup", "/", "cpus",
                                pmc_cpus_next(&groups->host->online, 0));
    struct pmc_error error = {0};
    char mount[PATH_MAX];

    bool by_cgroup = can_arm(groups, on_root, &error);
    int version = by_cgroup ? pmc_hierarchy_find(groups->host, mount, &error) : 0;
    if (version)
        pmc_check_passed(checks, "cgroup_targets", "version %d, at %s", version, mount);
    else
        pmc_check_failed(checks, "cgroup_targets", &error);

    if (!groups->bpf_check)
        groups->bpf_check = check_bpf(groups);
    json_array_extend(checks, groups->bpf_check);

    check_pids(groups, checks);
    check_filter(groups, checks, "interrupt_filter", PMC_EXCLUDE, PMC_INCLUDE);
    check_filter(groups, checks, "idle_filter", PMC_INCLUDE, PMC_EXCLUDE);
}
