/* What all groups share, and the news of CPUs that they all need. */
#include <linux/filter.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cgroup/hierarchy.h"
#include "core/update.h"
#include "pmc/check.h"
#include "pmc/group.h"
#include "pmc/sampler.h"
#include "target/types.h"

enum { KERNEL_UEVENTS = 1 };

#define WORD(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

static void hotplugged(void *data)
{
    struct pmc_groups *groups = data;
    struct pmc_group *group;
    char ignored;

    while (recv(groups->uevents, &ignored, 1, 0) >= 0)
        continue;
    pmc_host_refresh(groups->host);
    LIST_FOREACH(group, &groups->all, link)
        if (group->opened && !group->type->by_thread)
            pmc_group_update(group);
}

/*
 * A CPU that comes online is counted at once, and not from the next scrape, which is all that is
 * lost where this fails. The filter passes "online@...", so that no other device wakes us.
 */
static int listen_for_cpus(struct pmc_groups *groups)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WORD('o', 'n', 'l', 'i'), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {PMC_COUNT(code), code};
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
    struct pmc_error ignored;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);

    groups->hotplug = (struct pmc_watch){hotplugged, groups};
    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
                   bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   pmc_loop_watch(groups->host->loop, fd, &groups->hotplug, &ignored)))
        return fd;
    close(fd);
    return -1;
}

struct pmc_groups *pmc_groups_new(struct pmc_host *host, struct pmc_catalogue *catalogue,
                                  struct pmc_counters *counters, struct pmc_error *error)
{
    struct pmc_groups *groups = calloc(1, sizeof *groups);

    if (!groups || !(groups->sampler = pmc_sampler_new(host, "sample/groups"))) {
        free(groups);
        pmc_fail_memory(error);
        return NULL;
    }
    groups->host = host;
    groups->catalogue = catalogue;
    groups->counters = counters;
    groups->uevents = listen_for_cpus(groups);
    pmc_cgroup_watcher_start(&groups->watcher, host);
    return groups;
}

void pmc_groups_free(struct pmc_groups *groups)
{
    if (!groups)
        return;
    pmc_sampler_free(groups->sampler);
    pmc_cgroup_watcher_end(&groups->watcher);
    if (groups->uevents >= 0)
        close(groups->uevents);
    json_decref(groups->bpf_check);
    free(groups);
}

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
    bool armed = object;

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

    if (can_arm(groups, json_pack("{s:s, s:i}", "events", "page-faults:u", "pid", getpid()),
                &error))
        pmc_check_passed(checks, "pid_targets", "with their threads and later children");
    else
        pmc_check_failed(checks, "pid_targets", &error);

    check_filter(groups, checks, "interrupt_filter", PMC_EXCLUDE, PMC_INCLUDE);
    check_filter(groups, checks, "idle_filter", PMC_INCLUDE, PMC_EXCLUDE);
}
