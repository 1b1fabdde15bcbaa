/*
 * The least that a sample can cost: to wake on the tick, and to read five software events on each
 * CPU, so many times over.
 *
 *     sampler_floor MILLISECONDS GROUPS CPU...
 */
#include <err.h>
#include <stdlib.h>
#include <time.h>

#include "pmc/duration.h"
#include "pmc/kernel.h"

enum { MOST_LEADERS = 1024 };

static int open_counters(int cpu)
{
    static const int events[] = {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                 PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_COUNT_SW_CONTEXT_SWITCHES,
                                 PERF_COUNT_SW_CPU_MIGRATIONS};
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    int leader = -1;

    for (size_t i = 0; i < PMC_COUNT(events); i++) {
        attr.config = events[i];
        int fd = pmc_perf_open(&attr, -1, cpu, leader, 0);
        if (fd < 0)
            err(1, "perf_event_open");
        leader = i ? leader : fd;
    }
    return leader;
}

int main(int count, char **words)
{
    int leaders[MOST_LEADERS], opened = 0;
    uint64_t counts[8];

    if (count < 4)
        errx(2, "usage: sampler_floor MILLISECONDS GROUPS CPU...");
    int64_t period = strtol(words[1], NULL, 10) * PMC_MILLISECOND;
    for (long groups = strtol(words[2], NULL, 10); groups > 0; groups--)
        for (int i = 3; i < count && opened < MOST_LEADERS; i++)
            leaders[opened++] = open_counters((int)strtol(words[i], NULL, 10));

    for (;;) {
        int64_t tick = (pmc_wall_clock() / period + 1) * period;

        clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME,
                        &(struct timespec){tick / PMC_SECOND, tick % PMC_SECOND}, NULL);
        for (int i = 0; i < opened; i++)
            if (pmc_perf_read(leaders[i], counts, sizeof counts) < 0)
                err(1, "read");
    }
}
