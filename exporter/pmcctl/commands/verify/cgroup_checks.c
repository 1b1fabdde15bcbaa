#include "cgroup_checks.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/pmcctl/client/cgroups.h"

/* What the rest of our container may add, as a share of the work. Counting twice still fails. */
#define CONTAINERS_SHARE 0.5

static FILE *open_members(const char *mount, const char *cgroup, const char *mode)
{
    char path[2 * (size_t)PATH_MAX + sizeof "/cgroup.procs"];

    snprintf(path, sizeof path, "%s%s/cgroup.procs", mount, cgroup);
    return fopen(path, mode);
}

/* False with errno. */
static bool move_to_new_cgroup(struct pmc_check_run *run, const char *mount, const char *cgroup)
{
    FILE *members;

    if (snprintf(run->cgroup, PATH_MAX, "%s%s", mount, cgroup) >= PATH_MAX ||
        mkdir(run->cgroup, 0755) != 0) {
        *run->cgroup = '\0';
        return false;
    }
    members = open_members(mount, cgroup, "we");
    if (!members)
        return false;
    fprintf(members, "%d\n", run->worker.pid);
    return fclose(members) == 0;
}

static bool holds_us(const char *mount, const char *cgroup)
{
    FILE *members = open_members(mount, cgroup, "re");
    bool holds = false;
    int pid;

    if (!members)
        return false;
    while (!holds && fscanf(members, "%d", &pid) == 1)
        holds = pid == getpid();
    fclose(members);
    return holds;
}

/* In a cgroup namespace, /proc does not say where we are. The root would prove nothing. */
static bool find_own_cgroup(const char *mount, char cgroup[PATH_MAX])
{
    json_t *paths = pmc_cgroups_list(mount);
    bool found = false;

    for (size_t i = 1; !found && i < json_array_size(paths); i++) {
        snprintf(cgroup, PATH_MAX, "%s", json_string_value(json_array_get(paths, i)));
        found = holds_us(mount, cgroup);
    }
    json_decref(paths);
    return found;
}

/* The first reading leaves out the faults that arming costs a daemon in the same container. */
static bool count_in_own_cgroup(struct pmc_check_run *run)
{
    double before;

    if (!pmc_check_read(run))
        return false;
    before = pmc_check_sum(run, "events", "value", 0);
    if (!pmc_check_work(run, &run->worker) || !pmc_check_read(run))
        return false;
    run->counted = pmc_check_sum(run, "events", "value", 0) - before;
    run->unrelated = run->expected * CONTAINERS_SHARE;
    run->description = "page faults in pmcctl's own cgroup, with the others that are in it";
    return true;
}

/* Another process does the same work outside the cgroup, which must not be counted. */
static bool count_in_new_cgroup(struct pmc_check_run *run)
{
    if (!pmc_check_work(run, &run->outsider) || !pmc_check_work(run, &run->worker) ||
        !pmc_check_read(run))
        return false;
    run->counted = pmc_check_sum(run, "events", "value", 0);
    return true;
}

/* A container can make no cgroup, so there the work is done in the container's own. */
static bool count_cgroup_as(struct pmc_check_run *run, const char *field)
{
    char mount[PATH_MAX], cgroup[PATH_MAX];
    struct pmc_error error;
    bool is_new;

    if (!pmc_check_start(run, &run->outsider) || !pmc_check_start(run, &run->worker))
        return false;
    if (!pmc_cgroups_find_mount(mount, &error))
        return pmc_check_skip(run, &error);
    snprintf(cgroup, sizeof cgroup, "/pmcctl-verify-%d", getpid());
    is_new = move_to_new_cgroup(run, mount, cgroup);
    if (!is_new) {
        pmc_error_set(&error, pmc_errno_kind(errno),
                      "run it as root, or in a container that has the host's cgroups mounted",
                      "cannot make a cgroup in %s: %m", mount);
        if (!find_own_cgroup(mount, cgroup))
            return pmc_check_skip(run, &error);
    }
    if (!pmc_check_arm(run, "groups",
                       json_pack("{s[s] ss}", "events", run->check->event, field, cgroup)))
        return false;
    return is_new ? count_in_new_cgroup(run) : count_in_own_cgroup(run);
}

bool pmc_check_cgroup(struct pmc_check_run *run)
{
    return count_cgroup_as(run, "cgroup");
}

bool pmc_check_cgroups(struct pmc_check_run *run)
{
    if (!count_cgroup_as(run, "cgroups"))
        return false;
    json_object_set(run->result, "backend",
                    json_object_get(run->fleet->calls->document, "backend"));
    return true;
}
