#include "hierarchy.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmc/cgroup.h"

enum {
    DIRECTORY_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    CHANGES = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW,
};

#define INOTIFY_HINT "raise the sysctls fs.inotify.max_user_watches and max_user_instances"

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
        int rank = 2 * (3 - version) + !strncmp(entry.mnt_dir, host->sysfs, strlen(host->sysfs));
        if (version && rank > best) {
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

/* Trails through one directory share its watch. */
static bool is_in_use(const struct pmc_hierarchy *hierarchy, int watch)
{
    const struct pmc_cgroup_watch *cgroup;

    LIST_FOREACH(cgroup, &hierarchy->followed, link)
        for (size_t i = 0; i < cgroup->watched; i++)
            if (cgroup->watches[i] == watch)
                return true;
    return false;
}

static void release(const struct pmc_hierarchy *hierarchy, int *watches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_in_use(hierarchy, watches[i]))
            inotify_rm_watch(hierarchy->inotify, watches[i]);
    free(watches);
}

/* Opens a directory in `parent`, unless that would leave the file system. Closes `parent`. */
static int step_down(int parent, const char *name)
{
    struct stat above, below;
    int child = openat(parent, name, DIRECTORY_FLAGS);

    if (child >= 0 &&
        (fstat(parent, &above) || fstat(child, &below) || above.st_dev != below.st_dev)) {
        close(child);
        child = -1;
        errno = EXDEV;
    }
    close(parent);
    return child;
}

/*
 * Every ancestor is watched, and before we look into it: cgroupfs tells of a directory's end only
 * through its parent. `walked` starts as the mount point.
 */
static int descend(struct pmc_cgroup_watch *cgroup, char walked[PATH_MAX], struct pmc_error *error)
{
    int fd = open(walked, DIRECTORY_FLAGS);

    for (const char *rest = cgroup->path; fd >= 0 && rest[0] && rest[1];) {
        int watch = inotify_add_watch(cgroup->hierarchy->inotify, walked, CHANGES);
        if (watch < 0 && errno != ENOENT) {
            pmc_error_set(error, PMC_LIMIT, INOTIFY_HINT, "cannot watch %s: %m", walked);
            close(fd);
            return -1;
        }
        cgroup->watches[cgroup->watched++] = watch;

        size_t length = 1 + strcspn(rest + 1, "/"), end = strlen(walked);
        snprintf(walked + end, PATH_MAX - end, "%.*s", (int)length, rest);
        fd = step_down(fd, walked + end + 1);
        rest += length;
    }

    if (fd < 0 && errno == ENOENT)
        pmc_error_set(error, PMC_OFFLINE, "check the path, or set wait to arm ahead of the cgroup",
                      "there is no cgroup %s", cgroup->path);
    else if (fd < 0)
        pmc_error_set(error, pmc_errno_kind(errno),
                      "name a directory of the cgroup hierarchy that the daemon may read",
                      "cannot open the cgroup %s: %m", cgroup->path);
    return fd;
}

int pmc_cgroup_watch_follow(struct pmc_cgroup_watch *cgroup, struct pmc_error *error)
{
    char mount[PATH_MAX];
    int *old = cgroup->watches;
    size_t old_count = cgroup->watched;

    if (!pmc_hierarchy_find(cgroup->hierarchy->host, mount, error))
        return -1;
    int *watches = calloc(strlen(cgroup->path) / 2 + 1, sizeof *watches);
    if (!watches) {
        pmc_fail_memory(error);
        return -1;
    }
    if (!old)
        LIST_INSERT_HEAD(&cgroup->hierarchy->followed, cgroup, link);
    cgroup->watches = watches;
    cgroup->watched = 0;

    int fd = descend(cgroup, mount, error);
    release(cgroup->hierarchy, old, old_count);
    return fd;
}

void pmc_cgroup_watch_end(struct pmc_cgroup_watch *cgroup)
{
    if (!cgroup->watches)
        return;
    LIST_REMOVE(cgroup, link);
    release(cgroup->hierarchy, cgroup->watches, cgroup->watched);
    cgroup->watches = NULL;
    cgroup->watched = 0;
}

static bool concerns(const struct inotify_event *event, const struct pmc_cgroup_watch *cgroup)
{
    const char *name = cgroup->path;

    for (size_t i = 0; event->len && i < cgroup->watched; i++) {
        size_t length = strcspn(++name, "/");
        if (cgroup->watches[i] == event->wd)
            return strncmp(event->name, name, length) == 0 && !event->name[length];
        name += length;
    }
    return event->mask & IN_Q_OVERFLOW;
}

static void hear(void *data)
{
    struct pmc_hierarchy *hierarchy = data;
    _Alignas(struct inotify_event) char buffer[4096];
    ssize_t length = read(hierarchy->inotify, buffer, sizeof buffer);

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);

        for (struct pmc_cgroup_watch *cgroup = LIST_FIRST(&hierarchy->followed), *next; cgroup;
             cgroup = next) {
            next = LIST_NEXT(cgroup, link);
            if (concerns(event, cgroup))
                cgroup->changed(cgroup->data);
        }
        at += sizeof *event + event->len;
    }
}

/* Without inotify the daemon still runs, and each cgroup fails with the remedy. */
void pmc_hierarchy_start(struct pmc_hierarchy *hierarchy, const struct pmc_host *host)
{
    struct pmc_error ignored;

    *hierarchy = (struct pmc_hierarchy){
        .host = host,
        .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
        .watch = {hear, hierarchy},
    };
    if (hierarchy->inotify >= 0 &&
        !pmc_loop_watch(host->loop, hierarchy->inotify, &hierarchy->watch, &ignored))
        pmc_hierarchy_end(hierarchy);
}

void pmc_hierarchy_end(struct pmc_hierarchy *hierarchy)
{
    if (hierarchy->inotify >= 0) {
        pmc_loop_unwatch(hierarchy->host->loop, hierarchy->inotify);
        close(hierarchy->inotify);
    }
    hierarchy->inotify = -1;
}
