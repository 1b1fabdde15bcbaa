/*
 * Preloaded: an older kernel, where closing a tracepoint's last event waits for a grace period. The
 * daemon holds each by a mapping of one page.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GRACE_PERIOD_MICROSECONDS = 30000 };

int munmap(void *addr, size_t len)
{
    if (len == (size_t)sysconf(_SC_PAGESIZE))
        usleep(GRACE_PERIOD_MICROSECONDS);
    return (int)syscall(SYS_munmap, addr, len);
}
