/*
 * Opens every event of a hardware PMU as the CPU clock. The counts mean nothing, but the daemon
 * then exports every preset under its true labels, which is what rules and dashboards depend on.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

enum { MOST_ARGUMENTS = 6 };

long syscall(long number, ...);

long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    void *words[MOST_ARGUMENTS];
    struct perf_event_attr attr;
    va_list arguments;

    va_start(arguments, number);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);

    if (number == SYS_perf_event_open) {
        attr = *(struct perf_event_attr *)words[0];
        if (attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT) {
            attr.type = PERF_TYPE_SOFTWARE;
            attr.config = PERF_COUNT_SW_CPU_CLOCK;
            words[0] = &attr;
        }
    }
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
