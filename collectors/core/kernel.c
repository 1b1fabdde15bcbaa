#include "pmc/kernel.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int pmc_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                  unsigned long flags)
{
    struct perf_event_attr copy = *attr; /* the kernel writes its own size back on E2BIG */

    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);
}

ssize_t pmc_perf_read(int fd, void *buffer, size_t size)
{
    return read(fd, buffer, size);
}

int pmc_perf_ioctl(int fd, unsigned long request, unsigned long argument)
{
    return ioctl(fd, request, argument);
}

struct perf_event_mmap_page *pmc_perf_map(int fd, size_t size)
{
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return page == MAP_FAILED ? NULL : page;
}

void pmc_perf_unmap(struct perf_event_mmap_page *page, size_t size)
{
    munmap(page, size);
}

void pmc_perf_close(int fd)
{
    close(fd);
}
