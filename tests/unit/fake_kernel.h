/*
 * A stand-in for the kernel seam, for the hardware that neither the host nor the guest has. Time
 * passes only when a test says so, and each event counts at a steady rate while it is on the PMU.
 */
#pragma once

#include "pmc/cpus.h"
#include "pmc/kernel.h"

struct fake_event {
    struct perf_event_attr attr;
    pid_t pid;
    int cpu;
    unsigned long flags;
    int fd, leader;
    struct perf_event_mmap_page *page; /* its ring, or the one that it was sent to */

    /* A leader's alone. */
    bool started, dead;
    uint64_t enabled, running;
    uint64_t fruitless; /* running time in which nothing was counted */
    size_t members;
    uint64_t *rates;
};

/* Zeroed, it is a kernel with no limits. */
extern struct fake_kernel {
    size_t counters;    /* of each hardware PMU: a larger group is EINVAL */
    size_t descriptors; /* any more are EMFILE */
    uint64_t unknown;   /* a hardware config that is ENOENT */
    uint64_t narrow;    /* a config whose count falls back at 48 bits, as AMD's IRPERF does */
    uint64_t off;       /* a config that opens, and never counts */
    int read_error;     /* the errno of every read */
    unsigned stall;     /* microseconds that each ioctl takes */
    struct pmc_cpus offline;

    uint64_t now;       /* that fake_kernel_pass has let pass */
    size_t open, reads; /* counted for the test */
} fake_kernel;

/* Counts for each nanosecond on the PMU: one more than the config's lowest byte. */
static inline uint64_t fake_rate(uint64_t config)
{
    return (config & 0xff) + 1;
}

/* Forgets the settings. Every event must have been closed. */
void fake_kernel_reset(void);
/* The open event after this one; NULL is before the first and after the last. */
struct fake_event *fake_kernel_next(const struct fake_event *event);
const struct fake_event *fake_kernel_event(int fd);
uint64_t fake_event_count(const struct fake_event *event);

/* Lets time pass for a started leader, which spends `running` of it on the PMU. */
void fake_event_pass(struct fake_event *event, uint64_t enabled, uint64_t running);
/* The same for them all. Software events run throughout. */
void fake_kernel_pass(uint64_t enabled, uint64_t running);
/* As Linux does: breaks up the groups of that CPU for good, but for those of threads. */
void fake_kernel_unplug(int cpu);
void fake_kernel_plug(int cpu);

/* Has a sampling member write its group's counts. False if the ring was full. */
bool fake_event_fire(const struct fake_event *event);
