#include "self.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "pmc/duration.h"
#include "pmc/file.h"

static const struct pmc_family
    cpu_seconds = {"process_cpu_seconds_total", PMC_COUNTER, "User and system CPU time spent."},
    start_time = {"process_start_time_seconds", PMC_GAUGE, "Start time since the Unix epoch."},
    virtual_memory = {"process_virtual_memory_bytes", PMC_GAUGE, "Virtual memory size."},
    resident_memory = {"process_resident_memory_bytes", PMC_GAUGE, "Resident memory size."},
    open_fds = {"process_open_fds", PMC_GAUGE, "Open file descriptors."},
    max_fds = {"process_max_fds", PMC_GAUGE, "The limit on open file descriptors."};

static bool count_descriptors(uint64_t *count)
{
    struct stat status;
    DIR *folder;

    /* Linux 6.2 began to give the count as the folder's size; listing 100,000 takes a while. */
    if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0) {
        *count = status.st_size;
        return true;
    }
    folder = opendir("/proc/self/fd");
    if (!folder)
        return false;
    *count = 0;
    while (readdir(folder))
        ++*count;
    *count -= 3; /* ".", ".." and the listing's own */
    closedir(folder);
    return true;
}

void pmc_self_collect(struct pmc_scrape *scrape, int64_t started)
{
    uint64_t page = sysconf(_SC_PAGESIZE), count;
    struct timespec spent;
    struct rlimit limit;
    char pages[128], *rest;

    scrape->seconds(scrape, &start_time, NULL, NULL, started);
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent) == 0)
        scrape->seconds(scrape, &cpu_seconds, NULL, NULL,
                        spent.tv_sec * PMC_SECOND + spent.tv_nsec);
    if (pmc_read_text(pages, sizeof pages, "/proc/self/statm")) {
        scrape->count(scrape, &virtual_memory, NULL, NULL, strtoull(pages, &rest, 10) * page);
        scrape->count(scrape, &resident_memory, NULL, NULL, strtoull(rest, NULL, 10) * page);
    }
    if (count_descriptors(&count))
        scrape->count(scrape, &open_fds, NULL, NULL, count);
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        scrape->count(scrape, &max_fds, NULL, NULL, limit.rlim_cur);
}
