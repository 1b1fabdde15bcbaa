/*
 * The one seam to perf_event. Each function is a bare system call, with errno on failure, and any
 * thread may call. A test replaces them all by linking its own definitions.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

/* Sets close-on-exec. */
int pmc_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                  unsigned long flags);
ssize_t pmc_perf_read(int fd, void *buffer, size_t size);
int pmc_perf_ioctl(int fd, unsigned long request, unsigned long argument);
/* The control page and `size` less one page of ring behind it, or NULL. */
struct perf_event_mmap_page *pmc_perf_map(int fd, size_t size);
void pmc_perf_unmap(struct perf_event_mmap_page *page, size_t size);
void pmc_perf_close(int fd);
