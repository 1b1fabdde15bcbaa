#include "timebase.h"

#include <math.h>
#include <time.h>

#include "pmc/duration.h"

const char *const pmc_clock_choices[] = {"auto", "rdtscp", "rdtsc", NULL};

const char *pmc_clock_name(enum pmc_clock clock)
{
    return clock == PMC_CLOCK_NATIVE ? PMC_NATIVE_CLOCK : pmc_clock_choices[clock];
}

/* Both clocks at one moment: the tightest of a few tries, since any one may be interrupted. */
static struct pmc_instant instant(enum pmc_clock clock)
{
    struct pmc_instant best = {0};
    uint64_t tightest = UINT64_MAX;

    for (int i = 0; i < 4; i++) {
        struct timespec time;
        uint64_t before = pmc_arch_ticks(clock);

        clock_gettime(CLOCK_MONOTONIC_RAW, &time);
        uint64_t width = pmc_arch_ticks(clock) - before;
        if (width < tightest) {
            tightest = width;
            best =
                (struct pmc_instant){before + width / 2, time.tv_sec * PMC_SECOND + time.tv_nsec};
        }
    }
    return best;
}

void pmc_timebase_start(struct pmc_timebase *timebase)
{
    enum pmc_clock best = pmc_arch_clock();

    *timebase = (struct pmc_timebase){.best = best, .origin = instant(best)};
}

double pmc_timebase_hertz(struct pmc_timebase *timebase)
{
    if (!timebase->settled) {
        struct pmc_instant now = instant(timebase->best);
        int64_t elapsed = PMC_MAX(now.time - timebase->origin.time, 1);

        timebase->hertz =
            round((double)(now.ticks - timebase->origin.ticks) * PMC_SECOND / elapsed);
        timebase->settled = elapsed >= PMC_SECOND;
    }
    return timebase->hertz;
}
