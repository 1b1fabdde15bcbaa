#include "layout.h"

#include <stdio.h>
#include <string.h>

#include "pmc/cgroup.h"

#define HEX "0123456789abcdef"

enum { ID_LENGTH = 64, UID_LENGTH = 36, STATIC_UID_LENGTH = 32, SLUID_LENGTH = 14 };

const char *const pmc_cgroup_words[] = {"services", "containers", "pods", "slurm", NULL};

/* One level of a path. */
struct level {
    char name[NAME_MAX + 1];
    size_t length;
    const char *parent;
    bool under_slurm; /* and in none of its jobs: a job's own cgroups may have any name */
};

static bool ends_with(const char *text, size_t length, const char *end)
{
    return length >= strlen(end) && memcmp(text + length - strlen(end), end, strlen(end)) == 0;
}

static size_t length_without(const struct level *level, const char *suffix)
{
    return level->length - (ends_with(level->name, level->length, suffix) ? strlen(suffix) : 0);
}

/* Where a name has 64 hexadecimal digits before an optional suffix, or NULL. */
static const char *trailing_id(const struct level *level, const char *suffix)
{
    size_t length = length_without(level, suffix);

    return length >= ID_LENGTH && strspn(level->name + length - ID_LENGTH, HEX) >= ID_LENGTH
               ? level->name + length - ID_LENGTH
               : NULL;
}

static unsigned read_unit(const struct level *level, struct pmc_cgroup_layout *layout)
{
    static const char *const types[] = {".service", ".scope", ".slice",
                                        ".socket",  ".mount", ".swap"};

    for (size_t i = 0; i < PMC_COUNT(types); i++) {
        if (!ends_with(level->name, level->length, types[i]))
            continue;
        /* systemd puts an underscore before a name that could be taken for one of the kernel's. */
        snprintf(layout->systemd_unit, sizeof layout->systemd_unit, "%s",
                 level->name + (level->name[0] == '_'));
        return i == 0 ? 1U << PMC_SERVICE : 0;
    }
    return 0;
}

static bool is_podman_pod(const struct level *level)
{
    const char *id = trailing_id(level, ".slice");

    return id && (id == level->name ? strcmp(level->parent, "libpod_parent") == 0
                                    : ends_with(level->name, id - level->name, "libpod_pod_"));
}

/* The monitors, such as crio-conmon-ID and libpod-conmon-ID, have none of these before the id. */
static unsigned read_container(const struct level *level, struct pmc_cgroup_layout *layout)
{
    static const char *const runtimes[] = {"",        "cri-containerd-", "nerdctl-",       "crio-",
                                           "docker-", "libpod-",         "libpod-payload-"};
    const char *id = trailing_id(level, ".scope");

    if (!id || is_podman_pod(level))
        return 0;
    size_t before = id - level->name;
    /* containerd with its cgroupfs driver, under a kubelet that has systemd's. */
    bool known = ends_with(level->name, before, ":cri-containerd:");
    for (size_t i = 0; i < PMC_COUNT(runtimes); i++)
        known |= strlen(runtimes[i]) == before && memcmp(level->name, runtimes[i], before) == 0;
    if (known)
        snprintf(layout->container_id, sizeof layout->container_id, "%.*s", ID_LENGTH, id);
    return known ? 1U << PMC_CONTAINER : 0;
}

/* podUID, or kubepods-burstable-podUID.slice with underscores. A static pod's has no dashes. */
static unsigned read_pod(const struct level *level, struct pmc_cgroup_layout *layout)
{
    const char *start = strstr(level->name, "kubepods-");

    if (is_podman_pod(level))
        return 1U << PMC_POD;
    if (start && (start = strstr(start, "-pod")))
        start += strlen("-pod");
    else if (strncmp(level->name, "pod", strlen("pod")) == 0)
        start = level->name + strlen("pod");
    else
        return 0;

    size_t length = strspn(start, HEX "-_");
    if ((length != UID_LENGTH && length != STATIC_UID_LENGTH) ||
        (start[length] && start[length] != '.'))
        return 0;
    for (size_t i = 0; i < length; i++)
        layout->pod_uid[i] = start[i] == '_' ? '-' : start[i];
    layout->pod_uid[length] = '\0';
    return start + length == level->name + length_without(level, ".slice") ? 1U << PMC_POD : 0;
}

/* From Slurm 26.05, a job's cgroup is named by its SLUID: an s, and 13 digits of base 32. */
static bool is_sluid(const struct level *level)
{
    return level->length == SLUID_LENGTH && level->name[0] == 's' &&
           strspn(level->name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_LENGTH - 1;
}

static unsigned read_job(const struct level *level, struct pmc_cgroup_layout *layout)
{
    int length = 0;

    if (!level->under_slurm)
        return 0;
    if (is_sluid(level))
        return 1U << PMC_SLURM_JOB;
    if (sscanf(level->name, "job_%20[0-9]%n", layout->slurm_job_id, &length) == 1 &&
        !level->name[length])
        return 1U << PMC_SLURM_JOB;
    layout->slurm_job_id[0] = '\0';
    return 0;
}

void pmc_cgroup_layout_read(const char *path, struct pmc_cgroup_layout *layout)
{
    /* Any user can make a unit that is named like Slurm's. */
    bool may_be_slurms = !pmc_cgroup_within(path, "/user.slice");
    struct level levels[2] = {0};

    *layout = (struct pmc_cgroup_layout){0};
    for (size_t depth = 0; path[0] && path[1]; depth++) {
        struct level *level = &levels[depth % 2], *parent = &levels[!(depth % 2)];
        size_t length = strcspn(++path, "/");

        snprintf(level->name, sizeof level->name, "%.*s", (int)length, path);
        level->length = strlen(level->name);
        level->parent = parent->name;
        level->under_slurm =
            may_be_slurms && (parent->under_slurm || strstr(parent->name, "slurm"));
        layout->roles = read_unit(level, layout) | read_container(level, layout) |
                        read_pod(level, layout) | read_job(level, layout);
        if (layout->roles & 1U << PMC_SLURM_JOB)
            may_be_slurms = false;
        /* A container above a pod is its node, as with kind, and none of the pod's own. */
        if (layout->roles & 1U << PMC_POD)
            layout->container_id[0] = '\0';
        path += length;
    }
}
