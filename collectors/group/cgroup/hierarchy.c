#include "hierarchy.h"

#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "pmc/cgroup.h"

/* STATX_ATTR_MOUNT_ROOT, from Linux 5.8. */
enum { MOUNT_ROOT = 0x2000 };

/* The table of mounts also lists those that lie hidden under later ones. */
static bool is_visible(const char *mount, int version)
{
    struct statfs system;
    struct statx status;

    return statfs(mount, &system) == 0 &&
           system.f_type == (version == 1 ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC) &&
           statx(AT_FDCWD, mount, 0, 0, &status) == 0 &&
           !(status.stx_attributes_mask & ~status.stx_attributes & MOUNT_ROOT);
}

static int version_of(const struct mntent *entry)
{
    if (strcmp(entry->mnt_type, "cgroup") == 0 && hasmntopt(entry, "perf_event"))
        return 1;
    return strcmp(entry->mnt_type, "cgroup2") == 0 ? 2 : 0;
}

/* Version 1 takes the controller away from version 2. In a container, the host's is under sysfs. */
int pmc_hierarchy_find(const struct pmc_host *host, char mount[PATH_MAX], struct pmc_error *error)
{
    char line[2 * PATH_MAX];
    struct mntent entry;
    int found = 0, best = 0;

    snprintf(line, sizeof line, "%s/self/mounts", host->procfs);
    FILE *mounts = setmntent(line, "re");
    if (!mounts)
        return pmc_fail(error, pmc_errno_kind(errno), "check --path.procfs", "%s: %m", line);

    while (getmntent_r(mounts, &entry, line, sizeof line)) {
        int version = version_of(&entry);
        bool under_sysfs = strncmp(entry.mnt_dir, host->sysfs, strlen(host->sysfs)) == 0;
        int rank = (version == 1 ? 4 : 2) + (under_sysfs ? 1 : 0);

        if (version && rank > best && is_visible(entry.mnt_dir, version)) {
            snprintf(mount, PATH_MAX, "%s", entry.mnt_dir);
            found = version;
            best = rank;
        }
    }
    endmntent(mounts);
    if (!found)
        pmc_error_set(error, PMC_UNSUPPORTED, "mount -t cgroup2 none /sys/fs/cgroup",
                      "no cgroup hierarchy with the perf_event controller is mounted");
    return found;
}

bool pmc_hierarchy_removed(int directory)
{
    int cause = errno;
    bool removed = faccessat(directory, "cgroup.procs", F_OK, 0) != 0 && errno == ENOENT;

    errno = cause;
    return removed;
}

/* A line of a cgroup's file, such as "populated 1". False if the file or the line is missing. */
static bool read_key(int directory, const char *file, const char *key, uint64_t *value)
{
    char text[512];
    int fd = openat(directory, file, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[PMC_MAX(length, 0)] = '\0';

    const char *found = strstr(text, key);
    if (found)
        *value = strtoull(found + strlen(key), NULL, 10);
    return found != NULL;
}

/* Version 1 keeps no time, and only lists the processes that are there now. */
bool pmc_hierarchy_has_run(int directory)
{
    uint64_t populated, used, first_process;

    if (read_key(directory, "cgroup.events", "populated ", &populated))
        return populated || !read_key(directory, "cpu.stat", "usage_usec ", &used) || used;
    return !read_key(directory, "cgroup.procs", "", &first_process) || first_process;
}

static bool lists_perf_event(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "perf_event") == 0)
            return true;
    return false;
}

/* Each line is ID:CONTROLLERS:PATH. Version 2 has no controllers there, and comes last. */
char *pmc_hierarchy_locate(const struct pmc_host *host, pid_t pid)
{
    char name[PATH_MAX], *line = NULL, *found = NULL;
    struct pmc_error ignored;
    size_t size = 0;

    snprintf(name, sizeof name, "%s/%d/cgroup", host->procfs, pid);
    FILE *file = fopen(name, "re");
    if (!file)
        return NULL;

    while (getline(&line, &size, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");

        if (path && (!*controllers || lists_perf_event(controllers))) {
            /* What would be tidied away in a user's path is part of a real cgroup's name. */
            char *canonical = pmc_cgroup_canonical(path, &ignored);
            if (canonical && strcmp(canonical, path) == 0)
                found = canonical;
            else
                free(canonical);
            break;
        }
    }
    free(line);
    fclose(file);
    return found;
}
