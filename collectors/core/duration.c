#include "pmc/duration.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DAY     (PMC_MINUTE * 60 * 24)
#define LONGEST (DAY * 365 * 100)

static const struct unit {
    const char *name;
    int64_t length;
} units[] = {
    {"y", 365 * DAY},        {"w", 7 * DAY},    {"d", DAY},
    {"h", 60 * PMC_MINUTE},  {"m", PMC_MINUTE}, {"s", PMC_SECOND},
    {"ms", PMC_MILLISECOND},
};

static int64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * PMC_SECOND + now.tv_nsec;
}

int64_t pmc_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

int64_t pmc_wall_clock(void)
{
    return clock_read(CLOCK_REALTIME);
}

int64_t pmc_thread_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

bool pmc_duration_parse(const char *text, int64_t *duration, struct pmc_error *error)
{
    const struct unit *unit = units, *end = units + PMC_COUNT(units);
    const char *at = text;

    *duration = 0;
    if (strcmp(text, "0") == 0)
        return true;
    while (isdigit((unsigned char)*at)) {
        char *name;
        uint64_t count = strtoull(at, &name, 10);
        size_t length = strcspn(name, "0123456789");

        while (unit < end && !(strlen(unit->name) == length && !strncmp(unit->name, name, length)))
            unit++;
        if (unit == end)
            break;
        if (count > (uint64_t)((LONGEST - *duration) / unit->length))
            return pmc_fail(error, PMC_INVALID, "use 100y or less", "\"%.64s\" is too long", text);
        *duration += (int64_t)count * unit->length;
        unit++; /* only smaller ones may follow */
        at = name + length;
    }
    if (at == text || *at)
        return pmc_fail(error, PMC_INVALID,
                        "use whole numbers with the units y, w, d, h, m, s and ms, largest first, "
                        "as in 250ms or 1h30m",
                        "\"%.64s\" is not a duration", text);
    return true;
}

const char *pmc_duration_format(char out[PMC_DURATION_SIZE], int64_t duration)
{
    char *at = out;

    for (size_t i = 0; i < PMC_COUNT(units); i++) {
        if (duration >= units[i].length)
            at += sprintf(at, "%" PRId64 "%s", duration / units[i].length, units[i].name);
        duration %= units[i].length;
    }
    if (at == out)
        sprintf(out, "0s");
    return out;
}
