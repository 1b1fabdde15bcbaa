#include "target.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "exporter/pmcctl/output/cgroup_table.h"
#include "pmc/cgroup.h"
#include "pmc/text.h"

#define WHAT_TARGETS_ARE                                                                           \
    "name a systemd unit, NAMESPACE/POD, a job, a cgroup's path or a pid; a command goes after --"
#define VERSION_2_PREFIX "0::"

/* Takes the name and the cgroup. */
static bool settle(struct pmc_inquiry *inquiry, json_t *name, json_t *cgroup)
{
    json_object_set_new(inquiry->answer, "target", name);
    json_object_set(inquiry->answer, "cgroup", cgroup);
    inquiry->cgroup = cgroup;
    return true;
}

/* A new string; or NULL in the root cgroup, which has no neighbours. */
static json_t *cgroup_of(pid_t pid)
{
    char line[PATH_MAX];
    json_t *cgroup = NULL;

    snprintf(line, sizeof line, "/proc/%d/cgroup", pid);
    FILE *file = fopen(line, "re");
    if (!file)
        return NULL;
    while (!cgroup && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (!strncmp(line, VERSION_2_PREFIX, strlen(VERSION_2_PREFIX)) &&
            strcmp(line, VERSION_2_PREFIX "/") != 0)
            cgroup = pmc_json_text(line + strlen(VERSION_2_PREFIX));
    }
    fclose(file);
    return cgroup;
}

static bool take_process(struct pmc_inquiry *inquiry, pid_t pid, json_t *name)
{
    inquiry->pid = pid;
    return settle(inquiry, name, cgroup_of(pid));
}

static bool take_pid(struct pmc_inquiry *inquiry, uint64_t pid, struct pmc_error *error)
{
    char path[sizeof "/proc/" + PMC_DECIMAL_SIZE];

    snprintf(path, sizeof path, "/proc/%s", PMC_DECIMAL(pid));
    if (access(path, F_OK) != 0)
        return pmc_fail(error, PMC_NOT_FOUND, WHAT_TARGETS_ARE,
                        "no job or process here has the number %s", PMC_DECIMAL(pid));
    return take_process(inquiry, (pid_t)pid, json_sprintf("Process %s", PMC_DECIMAL(pid)));
}

/* The root cgroup stands for the node. */
static bool take_path(struct pmc_inquiry *inquiry, const char *text, struct pmc_error *error)
{
    char *path = pmc_cgroup_canonical(text, error);

    if (!path)
        return false;
    if (strcmp(path, "/") != 0)
        settle(inquiry, pmc_json_text(path), pmc_json_text(path));
    free(path);
    return true;
}

/* Takes the patterns. A new list of the matches with their labels, or NULL. */
static json_t *list_cgroups(struct pmc_inquiry *inquiry, json_t *patterns)
{
    struct pmc_inquiry_group *group = pmc_inquiry_arm(
        inquiry, json_pack("{s[s] so}", "events", "duration_time", "cgroups", patterns));
    json_t *reading = group ? pmc_inquiry_collect(inquiry, group) : NULL;
    json_t *cgroups = json_incref(json_object_get(reading, "cgroups"));

    json_decref(reading);
    return cgroups;
}

static bool take_listed(struct pmc_inquiry *inquiry, json_t *name, const json_t *entry)
{
    return settle(inquiry, name, json_incref(json_object_get(entry, "cgroup")));
}

/* Takes the list, which must have just one entry. */
static bool take_only(struct pmc_inquiry *inquiry, const char *name, json_t *found,
                      struct pmc_error *error)
{
    size_t count = json_array_size(found);

    if (count == 1) {
        take_listed(inquiry, pmc_json_text(name), json_array_get(found, 0));
    } else if (count > 1) {
        pmc_error_set(error, PMC_CONFLICT, "", "%zu cgroups are called %s", count, name);
        pmc_error_hint(error, "give the path of one, such as %s or %s",
                       pmc_member_text(json_array_get(found, 0), "cgroup"),
                       pmc_member_text(json_array_get(found, 1), "cgroup"));
    } else if (found) {
        pmc_error_set(error, PMC_NOT_FOUND, WHAT_TARGETS_ARE,
                      "nothing that runs on this node is called %s", name);
    }
    json_decref(found);
    return count == 1;
}

static bool take_pod(struct pmc_inquiry *inquiry, const char *name, struct pmc_error *error)
{
    bool is_container = strchr(name, '/') != strrchr(name, '/');
    json_t *cgroups = list_cgroups(inquiry, json_string(is_container ? "containers" : "pods"));
    json_t *found = json_array(), *entry;
    bool is_listed = cgroups != NULL, knows_names = false;
    size_t index;

    json_array_foreach(cgroups, index, entry) {
        json_t *its_name = pmc_cgroup_name(entry);

        knows_names |= json_object_get(entry, "pod") != NULL;
        if (!strcmp(json_string_value(its_name) ?: "", name))
            json_array_append(found, entry);
        json_decref(its_name);
    }
    json_decref(cgroups);
    if (knows_names)
        return take_only(inquiry, name, found, error);
    json_decref(found);
    if (!is_listed)
        return false;
    return pmc_fail(error, PMC_NOT_FOUND,
                    "give it --path.container-logs; or if this is a cgroup's path, start it with /",
                    "the daemon knows no pod's name, so it cannot find %s", name);
}

static bool take_unit(struct pmc_inquiry *inquiry, const char *name, struct pmc_error *error)
{
    if (inquiry->job)
        return pmc_fail(error, PMC_NOT_FOUND, "leave it out, or give a cgroup's path or a pid",
                        "you hold no grant with a cgroup for a job called %s", name);

    json_t *patterns =
        json_pack("[oo]", json_sprintf("/**/%s", name), json_sprintf("/**/%s.service", name));
    return take_only(inquiry, name, list_cgroups(inquiry, patterns), error);
}

/* By its grant, or for an admin also by the name of Slurm's cgroup. False if there is none. */
static bool take_job(struct pmc_inquiry *inquiry, const char *job, const json_t *host)
{
    const json_t *grants = json_object_get(json_object_get(host, "caller"), "grants");
    json_t *cgroups = NULL;

    if (!inquiry->job && pmc_fleet_call(inquiry->fleet, "GET", "permissions", NULL))
        grants = json_object_get(inquiry->fleet->calls->document, "permissions");

    const json_t *entry = pmc_list_find(grants, "job", job);
    if (!pmc_member_text(entry, "cgroup") && !inquiry->job) {
        cgroups = list_cgroups(inquiry, json_string("slurm"));
        entry = pmc_list_find(cgroups, "slurm_job_id", job);
    }

    bool is_found = pmc_member_text(entry, "cgroup") != NULL;
    if (is_found)
        take_listed(inquiry, json_sprintf("Job %s", job), entry);
    json_decref(cgroups);
    return is_found;
}

bool pmc_target_find(struct pmc_inquiry *inquiry, const struct pmc_invocation *invocation,
                     const json_t *host, struct pmc_error *error)
{
    const char *name = pmc_setting_text(invocation, "TARGET");
    const json_t *pid = pmc_setting(invocation, "pid");
    uint64_t number;

    if (invocation->program)
        return take_process(inquiry, inquiry->child.pid, pmc_json_text(invocation->program[0]));
    if (pid)
        return take_pid(inquiry, json_integer_value(pid), error);
    if (!name) {
        /* A job that may count the whole node need have no cgroup. */
        if (inquiry->job)
            take_job(inquiry, inquiry->job, host);
        return true;
    }
    if (name[0] == '/')
        return take_path(inquiry, name, error);
    if (strchr(name, '/'))
        return take_pod(inquiry, name, error);
    if (take_job(inquiry, name, host))
        return true;
    if (pmc_parse_u64(name, &number))
        return take_pid(inquiry, number, error);
    return take_unit(inquiry, name, error);
}
