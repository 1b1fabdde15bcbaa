/* Time, always in nanoseconds. Any thread may call. */
#pragma once

#include "pmc/error.h"

#define PMC_MICROSECOND INT64_C(1000)
#define PMC_MILLISECOND INT64_C(1000000)
#define PMC_SECOND      INT64_C(1000000000)
#define PMC_MINUTE      (60 * PMC_SECOND)

enum { PMC_DURATION_SIZE = 40 };

/* A duration in Prometheus's notation, valid to the end of the enclosing block. */
#define PMC_DURATION(duration) pmc_duration_format((char[PMC_DURATION_SIZE]){0}, duration)

int64_t pmc_now(void);         /* CLOCK_MONOTONIC */
int64_t pmc_wall_clock(void);  /* CLOCK_REALTIME */
int64_t pmc_thread_time(void); /* CLOCK_THREAD_CPUTIME_ID */

/* Prometheus's notation, such as 250ms or 1h30m, up to 100 years. */
bool pmc_duration_parse(const char *text, int64_t *duration, struct pmc_error *error);
const char *pmc_duration_format(char out[PMC_DURATION_SIZE], int64_t duration);
