/*
 * Preloaded: an older kernel, where closing a tracepoint's last event waits for a grace period. The
 * daemon holds each by a mapping of one page, which is not the last once a child has the event too.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GRACE_PERIOD_MICROSECONDS = 30000 };

static _Atomic bool forked;

int munmap(void *addr, size_t len)
{
    if (!forked && len == (size_t)sysconf(_SC_PAGESIZE))
        usleep(GRACE_PERIOD_MICROSECONDS);
    return (int)syscall(SYS_munmap, addr, len);
}

pid_t fork(void)
{
    pid_t (*real)(void) = dlsym(RTLD_NEXT, "fork");

    forked = true;
    return real();
}
