/*
 * counters COUNT [SECONDS]: another profiler, which wants that many of CPU 0's counters at once.
 * Prints the share of a short while for which it had them; with SECONDS, pins them for that long.
 */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .pinned = argc == 3,
    };
    uint64_t value_and_times[3];
    int leader = -1;

    if (argc != 2 && argc != 3)
        return 2;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        int fd = (int)syscall(SYS_perf_event_open, &attr, -1, 0, leader, 0);
        if (fd < 0)
            return 1;
        leader = leader < 0 ? fd : leader;
        attr.disabled = attr.pinned = 0;
    }

    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    if (argc == 3)
        sleep(strtol(argv[2], NULL, 10));
    while (clock() < CLOCKS_PER_SEC / 20)
        continue;
    if (read(leader, value_and_times, sizeof value_and_times) != sizeof value_and_times)
        return 1;
    printf("%f\n", (double)value_and_times[2] / (double)value_and_times[1]);
    return 0;
}
