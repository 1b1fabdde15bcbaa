#include "cgroups.h"

#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmc/text.h"

/* Version 1 takes the perf_event controller away from version 2. */
enum { VERSION_1_BONUS = PATH_MAX };

/* How far above our cgroup namespace's root a mount's root is: 2 for "/../..", and -1 for "/a". */
static int height_of(char *root)
{
    int height = 0;

    for (const char *step; (step = strsep(&root, "/"));)
        if (*step)
            height += strcmp(step, "..") ? -1 : 1;
    return height;
}

static bool has_perf_event(char *options)
{
    for (const char *option; (option = strsep(&options, ","));)
        if (!strcmp(option, "perf_event"))
            return true;
    return false;
}

/* Whether a line of mountinfo is of such a mount. The higher its rank, the better. */
static bool rank_mount(const char *line, char point[PATH_MAX], int *rank)
{
    char root[PATH_MAX], type[16], options[256], members[PATH_MAX + sizeof "/cgroup.procs"];
    const char *tail = strstr(line, " - ");

    if (!tail || sscanf(line, "%*s %*s %*s %4095s %4095s", root, point) != 2 ||
        sscanf(tail, " - %15s %*s %255s", type, options) != 2)
        return false;
    *rank = height_of(root);
    if (!strcmp(type, "cgroup") && has_perf_event(options))
        *rank += VERSION_1_BONUS;
    else if (strcmp(type, "cgroup2") != 0)
        return false;
    snprintf(members, sizeof members, "%s/cgroup.procs", point);
    return access(members, F_OK) == 0; /* else another mount hides it */
}

bool pmc_cgroups_choose_mount(FILE *mountinfo, char mount[PATH_MAX])
{
    char *line = NULL, point[PATH_MAX];
    int best = INT_MIN, rank;
    size_t size;

    while (getline(&line, &size, mountinfo) > 0)
        if (rank_mount(line, point, &rank) && rank > best) {
            best = rank;
            memcpy(mount, point, PATH_MAX);
        }
    free(line);
    return best > INT_MIN;
}

bool pmc_cgroups_find_mount(char mount[PATH_MAX], struct pmc_error *error)
{
    FILE *mountinfo = fopen("/proc/self/mountinfo", "re");
    bool found = mountinfo && pmc_cgroups_choose_mount(mountinfo, mount);

    if (mountinfo)
        fclose(mountinfo);
    return found || pmc_fail(error, PMC_UNSUPPORTED, "mount -t cgroup2 none /sys/fs/cgroup",
                             "no cgroup hierarchy is mounted");
}

json_t *pmc_cgroups_list(const char *mount)
{
    FTS *walk =
        fts_open((char *[]){(char *)mount, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    json_t *paths = json_array();

    if (!walk)
        return paths;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            json_array_append_new(
                paths, pmc_json_text(entry->fts_level ? entry->fts_path + strlen(mount) : "/"));
    fts_close(walk);
    return paths;
}
