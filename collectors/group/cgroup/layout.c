#include "layout.h"

#include <stdio.h>
#include <string.h>

#include "pmc/cgroup.h"

#define HEX "0123456789abcdef"
/* containerd makes POD.slice:...:ID if it has the cgroupfs driver and the kubelet systemd's. */
#define DISPLACED ":cri-containerd:"

enum {
    ID_LENGTH = PMC_CONTAINER_ID_LENGTH,
    UID_LENGTH = PMC_POD_UID_LENGTH,
    STATIC_UID_LENGTH = 32,
    SLUID_LENGTH = 14
};

const char *const pmc_cgroup_words[] = {"services", "containers", "pods", "slurm", NULL};

/* One level of a path. */
struct level {
    char name[NAME_MAX + 1];
    size_t length;
    const char *parent;
    bool under_slurm;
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
    static const char *const runtimes[] = {
        "",        "cri-containerd-", "nerdctl-",        "crio-",
        "docker-", "libpod-",         "libpod-payload-", "kata_"};
    const char *id = trailing_id(level, ".scope");

    /* Kata keeps a sandbox's helper threads apart, under the same id. */
    if (!id || is_podman_pod(level) || strcmp(level->parent, "kata_overhead") == 0)
        return 0;
    size_t before = id - level->name;
    bool known = ends_with(level->name, before, DISPLACED);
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
    layout->displaced = strstr(start, DISPLACED) != NULL;

    bool is_whole_name = start + length == level->name + length_without(level, ".slice");
    return is_whole_name || layout->displaced ? 1U << PMC_POD : 0;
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

static unsigned read_level(const struct level *level, bool by_root,
                           struct pmc_cgroup_layout *layout)
{
    unsigned roles = read_unit(level, layout);

    if (layout->within & 1U << PMC_CONTAINER)
        return roles;
    roles |= read_container(level, layout);
    if (roles & 1U << PMC_CONTAINER)
        layout->rootless = !by_root;
    if (is_podman_pod(level))
        roles |= 1U << PMC_POD;
    if (by_root && !(layout->within & 1U << PMC_POD))
        roles |= read_pod(level, layout);
    if (by_root && !(layout->within & 1U << PMC_SLURM_JOB))
        roles |= read_job(level, layout);
    return roles;
}

void pmc_cgroup_layout_read(const char *path, size_t trusted, struct pmc_cgroup_layout *layout)
{
    /* Any user can have root make a unit that is named like Slurm's. */
    bool may_be_slurms = !pmc_cgroup_within(path, "/user.slice");
    struct level levels[2] = {0};
    const char *rest = path;

    *layout = (struct pmc_cgroup_layout){0};
    for (size_t depth = 0; rest[0] && rest[1]; depth++) {
        struct level *level = &levels[depth % 2], *parent = &levels[(depth + 1) % 2];
        const char *name = rest + 1;

        rest = strchrnul(name, '/');
        level->length = PMC_MIN((size_t)(rest - name), NAME_MAX);
        memcpy(level->name, name, level->length);
        level->name[level->length] = '\0';
        level->parent = parent->name;
        level->under_slurm =
            may_be_slurms && (parent->under_slurm || strstr(parent->name, "slurm"));

        bool by_root = (size_t)(rest - path) <= trusted;
        layout->roles = read_level(level, by_root, layout) & ~layout->within;
        layout->within |= layout->roles;
    }
}
