/* The rate of the time base, measured against the kernel's clock while the daemon goes about. */
#pragma once

#include "workload/arch.h"

struct pmc_instant {
    uint64_t ticks;
    int64_t time;
};

/* For the loop's thread alone. */
struct pmc_timebase {
    enum pmc_clock best;
    struct pmc_instant origin;
    double hertz;
    bool settled;
};

extern const char *const pmc_clock_choices[]; /* by enum pmc_clock, up to the native one */

void pmc_timebase_start(struct pmc_timebase *timebase);
/* Measured over all the time since the start, until that is a second; a constant after that. */
double pmc_timebase_hertz(struct pmc_timebase *timebase);
const char *pmc_clock_name(enum pmc_clock clock);
