#include "tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "pmc/text.h"
#include "pmus.h"

#define LOWER_WORD "abcdefghijklmnopqrstuvwxyz0123456789_-"

struct tracefs {
    int root;
    char *dynamic[3]; /* the definitions of events that someone added to the running kernel */
};

/* Before Linux 6.1, each new mount of tracefs reset the mode and group of every other. */
static bool mounting_is_harmless(void)
{
    struct utsname system;

    return uname(&system) == 0 && strverscmp(system.release, "6.1") >= 0;
}

int pmc_tracefs_mount(const struct pmc_host *host)
{
    struct statfs mount_point;
    char path[PATH_MAX];
    int root = -1;

    snprintf(path, sizeof path, "%s/kernel/tracing", host->sysfs);
    if (statfs(path, &mount_point) != 0 || mount_point.f_type != SYSFS_MAGIC ||
        !mounting_is_harmless())
        return -1;

    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    close(context);
    return root;
}

/* A new copy of a whole file, or NULL and errno. Files here report no size. */
static char *load(int root, const char *path)
{
    int fd = openat(root, path, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char *text = NULL;
    size_t size = 0;

    if (file && getdelim(&text, &size, '\0', file) < 0) {
        free(text);
        text = feof(file) ? strdup("") : NULL;
    }

    int cause = errno;
    if (file)
        fclose(file);
    else if (fd >= 0)
        close(fd);
    errno = cause;
    return text;
}

static bool unreadable(const char *what, struct pmc_error *error)
{
    if (errno == ENOENT)
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "mount it with `sudo mount -t tracefs tracefs /sys/kernel/tracing`, or "
                        "into the container at that path",
                        "%s needs tracefs, which is not mounted", what);
    return pmc_fail(error, pmc_errno_kind(errno),
                    errno == EACCES || errno == EPERM
                        ? "run as root or with CAP_DAC_READ_SEARCH, or open tracefs to a group: "
                          "`sudo mount -o remount,mode=750,gid=GROUP /sys/kernel/tracing`"
                        : "check the limit on open files (ulimit -n)",
                    "%s needs tracefs, which cannot be read: %m", what);
}

/* Opened for each use, so that we notice a new mount and never keep one busy. */
static int open_root(const struct pmc_catalogue *catalogue)
{
    static const char *const places[] = {"kernel/tracing", "kernel/debug/tracing"};
    char path[PATH_MAX];
    int cause = ENOENT;

    if (catalogue->own_tracefs >= 0)
        return fcntl(catalogue->own_tracefs, F_DUPFD_CLOEXEC, 0);
    for (size_t i = 0; i < PMC_COUNT(places) && cause == ENOENT; i++) {
        snprintf(path, sizeof path, "%s/%s/events/..", catalogue->host->sysfs, places[i]);
        int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (root >= 0)
            return root;
        if (i == 0) /* debugfs is closed to most, which says nothing about tracefs */
            cause = errno;
    }
    errno = cause;
    return -1;
}

static void tracefs_close(struct tracefs *tracefs)
{
    for (size_t i = 0; i < PMC_COUNT(tracefs->dynamic); i++)
        free(tracefs->dynamic[i]);
    if (tracefs->root >= 0)
        close(tracefs->root);
}

/* Close it whether or not this succeeds. */
static bool tracefs_open(struct tracefs *tracefs, const struct pmc_catalogue *catalogue)
{
    static const char *const lists[] = {"dynamic_events", "kprobe_events", "uprobe_events"};

    *tracefs = (struct tracefs){.root = open_root(catalogue)};
    if (tracefs->root < 0)
        return false;
    for (size_t i = 0; i < PMC_COUNT(lists); i++)
        if (!(tracefs->dynamic[i] = load(tracefs->root, lists[i])) && errno != ENOENT)
            return false;
    return true;
}

/* A probe may be defined under any name, in a line such as "p:sched/mine do_exit". */
static bool is_dynamic(const struct tracefs *tracefs, const char *name)
{
    int system = (int)strcspn(name, ":");
    char mark[PMC_EVENT_NAME_SIZE + 1];
    int length = snprintf(mark, sizeof mark, ":%.*s/%s", system, name, name + system + 1);

    for (size_t i = 0; i < PMC_COUNT(tracefs->dynamic); i++)
        for (const char *at = tracefs->dynamic[i]; at && (at = strstr(at, mark)); at++)
            if (length >= (int)sizeof mark || strchr(" \t\n", at[length]))
                return true;
    return false;
}

bool pmc_is_tracepoint_name(const char *name)
{
    size_t system = strspn(name, LOWER_WORD);
    const char *event = name + system + 1;

    return system > 0 && name[system] == ':' && *event &&
           !event[strspn(event, LOWER_WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

bool pmc_is_tracepoint_pattern(const char *name)
{
    size_t system = strspn(name, LOWER_WORD "*?[]");

    return system > 0 && name[system] == ':' && name[system + 1] != ':' && strpbrk(name, "*?[") &&
           !strpbrk(name, ",/{}") && strlen(name) < PMC_EVENT_NAME_SIZE;
}

static bool add_tracepoint(struct pmc_builder *builder, const struct tracefs *tracefs,
                           struct pmc_error *error)
{
    int system = (int)strcspn(builder->base, ":");
    char path[PATH_MAX];
    uint64_t id;

    if (is_dynamic(tracefs, builder->base))
        return pmc_builder_forbid(builder, error);
    snprintf(path, sizeof path, "events/%.*s/%s/id", system, builder->base,
             builder->base + system + 1);

    char *text = load(tracefs->root, path);
    if (!text && errno != ENOENT && errno != ENOTDIR)
        return unreadable(builder->name, error);
    if (text)
        text[strcspn(text, "\n")] = '\0';

    bool found = text && pmc_parse_u64(text, &id);
    free(text);
    if (!found)
        return pmc_fail(error, PMC_UNSUPPORTED,
                        "it may need a kernel module or another kernel; " PMC_HINT_SEARCH,
                        "this host's kernel has no tracepoint called %s", builder->base);
    return pmc_builder_add(builder, pmc_pmu_of_class(builder->catalogue, PMC_PMU_TRACEPOINT),
                           &(struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id},
                           error);
}

bool pmc_tracepoint_parse(struct pmc_builder *builder, struct pmc_error *error)
{
    struct tracefs tracefs;
    bool ok = tracefs_open(&tracefs, builder->catalogue) ? add_tracepoint(builder, &tracefs, error)
                                                         : unreadable(builder->name, error);

    tracefs_close(&tracefs);
    return ok;
}

/* Each is on a line such as "field:int pid;<tab>offset:24;<tab>size:4;". */
int pmc_tracepoint_field(const struct pmc_catalogue *catalogue, const char *name, const char *field)
{
    int root = open_root(catalogue), system = (int)strcspn(name, ":"), offset = -1;
    char path[PATH_MAX], mark[64], *format;
    const char *found;

    if (root < 0)
        return -1;
    snprintf(path, sizeof path, "events/%.*s/%s/format", system, name, name + system + 1);
    snprintf(mark, sizeof mark, " %s;\toffset:", field);
    if ((format = load(root, path)) && (found = strstr(format, mark)))
        offset = (int)strtol(found + strlen(mark), NULL, 10);
    free(format);
    close(root);
    return offset;
}

bool pmc_tracepoints_walk(const struct pmc_catalogue *catalogue, struct pmc_walk *walk,
                          struct pmc_error *error)
{
    struct tracefs tracefs;
    char *list = tracefs_open(&tracefs, catalogue) ? load(tracefs.root, "available_events") : NULL;
    bool ok = list || unreadable("counting tracepoints", error);

    for (char *rest = list, *name; (name = strsep(&rest, "\n"));)
        if (pmc_is_tracepoint_name(name) && !is_dynamic(&tracefs, name))
            walk->visit(walk,
                        &(struct pmc_event_entry){name, "tracepoint", "Kernel tracepoint", NULL});
    free(list);
    tracefs_close(&tracefs);
    return ok;
}

struct tracepoint_filter {
    struct pmc_walk walk, *inner;
    char glob[PMC_EVENT_NAME_SIZE];
    const char *modifiers;
    bool matched;
};

static void filter_tracepoint(struct pmc_walk *walk, const struct pmc_event_entry *entry)
{
    struct tracepoint_filter *filter = (struct tracepoint_filter *)walk;
    char name[2 * PMC_EVENT_NAME_SIZE];

    if (fnmatch(filter->glob, entry->name, 0) != 0)
        return;
    filter->matched = true;
    snprintf(name, sizeof name, "%s%s", entry->name, filter->modifiers);
    if (filter->inner)
        filter->inner->visit(filter->inner, &(struct pmc_event_entry){.name = name});
}

bool pmc_tracepoints_match(const struct pmc_catalogue *catalogue, const char *pattern,
                           struct pmc_walk *walk, struct pmc_error *error)
{
    struct tracepoint_filter filter = {
        {filter_tracepoint}, walk, .modifiers = strchrnul(strchr(pattern, ':') + 1, ':')};

    memcpy(filter.glob, pattern, filter.modifiers - pattern);
    return pmc_tracepoints_walk(catalogue, &filter.walk, error) &&
           (filter.matched ||
            pmc_fail(error, PMC_UNSUPPORTED,
                     "it may need a kernel module or another kernel; " PMC_HINT_SEARCH,
                     "this host's kernel has no tracepoint that matches %s", filter.glob));
}
