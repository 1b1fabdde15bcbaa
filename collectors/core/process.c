#include "pmc/process.h"

#include <stdlib.h>
#include <string.h>

#include "pmc/file.h"

/* A field of /proc/PID/stat, numbered as in proc(5). The name in field 2 may hold anything. */
static uint64_t stat_field(const char *stat, int number)
{
    const char *at = strrchr(stat, ')');

    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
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
    process->parent = (pid_t)stat_field(text, 4);
    process->started = stat_field(text, 22);
    return true;
}
