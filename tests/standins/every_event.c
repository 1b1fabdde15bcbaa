/*
 * Opens every event of a hardware PMU as the CPU clock. The counts mean nothing, but the daemon
 * then exports every preset under its true labels, which is what rules and dashboards depend on.
 * In the folder $EVERY_EVENT_SIDES, a file for each descriptor says what its hardware counts.
 */
#include <dlfcn.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum { MOST_ARGUMENTS = 6 };

long syscall(long number, ...);

static bool is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

static void note_sides(long fd, const struct perf_event_attr *attr)
{
    const char *folder = getenv("EVERY_EVENT_SIDES");
    char path[PATH_MAX];
    FILE *file;

    if (!folder || fd < 0)
        return;
    snprintf(path, sizeof path, "%s/%ld", folder, fd);
    file = fopen(path, "we");
    if (!file)
        abort();
    if (is_hardware(attr))
        fputs(attr->exclude_guest ? "host" : "both", file);
    fclose(file);
}

long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    void *words[MOST_ARGUMENTS];
    struct perf_event_attr attr;
    va_list arguments;
    long fd;

    va_start(arguments, number);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);

    if (number != SYS_perf_event_open)
        return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);

    attr = *(struct perf_event_attr *)words[0];
    if (is_hardware(&attr)) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
    }
    fd = real(number, &attr, words[1], words[2], words[3], words[4]);
    note_sides(fd, words[0]);
    return fd;
}
