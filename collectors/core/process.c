#include "pmc/process.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "pmc/file.h"

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum { PPID = 4, FLAGS = 9, UTIME = 14, STIME, CUTIME, CSTIME, STARTTIME = 22 };
enum { PF_EXITING = 0x4 };

/* The name in field 2 may hold anything. */
static uint64_t stat_field(const char *stat, int number)
{
    const char *at = strrchr(stat, ')');

    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

void pmc_process_parse_stat(const char *text, struct pmc_process *process)
{
    process->parent = (pid_t)stat_field(text, PPID);
    process->started = stat_field(text, STARTTIME);
    process->user_ticks = stat_field(text, UTIME) + stat_field(text, CUTIME);
    process->system_ticks = stat_field(text, STIME) + stat_field(text, CSTIME);
    process->exiting = stat_field(text, FLAGS) & PF_EXITING;
}

bool pmc_process_read(const struct pmc_host *host, pid_t pid, struct pmc_process *process)
{
    char text[1024], *uids;

    if (!pmc_read_text(text, sizeof text, "%s/%d/status", host->procfs, pid) ||
        !(uids = strstr(text, "\nUid:\t")) || !(uids = strchr(uids + 6, '\t')))
        return false;
    process->uid = strtoul(uids, NULL, 10);

    if (!pmc_read_text(text, sizeof text, "%s/%d/stat", host->procfs, pid))
        return false;
    pmc_process_parse_stat(text, process);
    return true;
}

bool pmc_in_first_namespace(const struct pmc_host *host, enum pmc_namespace which)
{
    /* The kernel fixes their inode numbers. */
    static const struct {
        const char *name;
        ino_t inode;
    } first[] = {
        [PMC_PID_NAMESPACE] = {"pid", 0xEFFFFFFCU},
        [PMC_CGROUP_NAMESPACE] = {"cgroup", 0xEFFFFFFBU},
    };
    char path[PATH_MAX];
    struct stat status;

    snprintf(path, sizeof path, "%s/self/ns/%s", host->procfs, first[which].name);
    return stat(path, &status) == 0 && status.st_ino == first[which].inode;
}
