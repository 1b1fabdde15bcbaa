#include "watch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hierarchy.h"

#define INOTIFY_HINT "raise the sysctls fs.inotify.max_user_watches and max_user_instances"

/* Cgroups below one directory share its inotify watch. */
static bool is_in_use(const struct pmc_cgroup_watcher *watcher, int watch)
{
    const struct pmc_cgroup_watch *cgroup;

    LIST_FOREACH(cgroup, &watcher->followed, link)
        for (size_t i = 0; i < cgroup->watched; i++)
            if (cgroup->watches[i] == watch)
                return true;
    return false;
}

static void release(const struct pmc_cgroup_watcher *watcher, int *watches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_in_use(watcher, watches[i]))
            inotify_rm_watch(watcher->inotify, watches[i]);
    free(watches);
}

/* Opens a directory in `parent`, unless that would leave the file system. Closes `parent`. */
static int step_down(int parent, const char *name)
{
    struct stat above, below;
    int child = openat(parent, name, PMC_CGROUP_OPEN_FLAGS);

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
    int fd = open(walked, PMC_CGROUP_OPEN_FLAGS);

    for (const char *rest = cgroup->path; fd >= 0 && rest[0] && rest[1];) {
        int watch = inotify_add_watch(cgroup->watcher->inotify, walked, PMC_CGROUP_CHANGES);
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

    if (!pmc_hierarchy_find(cgroup->watcher->host, mount, error))
        return -1;
    int *watches = calloc(strlen(cgroup->path) / 2 + 1, sizeof *watches);
    if (!watches) {
        pmc_fail_memory(error);
        return -1;
    }
    if (!old)
        LIST_INSERT_HEAD(&cgroup->watcher->followed, cgroup, link);
    cgroup->watches = watches;
    cgroup->watched = 0;

    int fd = descend(cgroup, mount, error);
    release(cgroup->watcher, old, old_count);
    return fd;
}

void pmc_cgroup_watch_end(struct pmc_cgroup_watch *cgroup)
{
    if (!cgroup->watches)
        return;
    LIST_REMOVE(cgroup, link);
    release(cgroup->watcher, cgroup->watches, cgroup->watched);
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
    struct pmc_cgroup_watcher *watcher = data;
    _Alignas(struct inotify_event) char buffer[PMC_INOTIFY_BUFFER];
    ssize_t length = read(watcher->inotify, buffer, sizeof buffer);

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);

        for (struct pmc_cgroup_watch *cgroup = LIST_FIRST(&watcher->followed), *next; cgroup;
             cgroup = next) {
            next = LIST_NEXT(cgroup, link);
            if (concerns(event, cgroup))
                cgroup->changed(cgroup->data);
        }
        at += sizeof *event + event->len;
    }
}

/* Without inotify the daemon still runs, and each watch fails with the remedy. */
void pmc_cgroup_watcher_start(struct pmc_cgroup_watcher *watcher, const struct pmc_host *host)
{
    struct pmc_error ignored;

    *watcher = (struct pmc_cgroup_watcher){
        .host = host,
        .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
        .watch = {hear, watcher},
    };
    if (watcher->inotify >= 0 &&
        !pmc_loop_watch(host->loop, watcher->inotify, &watcher->watch, &ignored))
        pmc_cgroup_watcher_end(watcher);
}

void pmc_cgroup_watcher_end(struct pmc_cgroup_watcher *watcher)
{
    if (watcher->inotify >= 0) {
        pmc_loop_unwatch(watcher->host->loop, watcher->inotify);
        close(watcher->inotify);
    }
    watcher->inotify = -1;
}
