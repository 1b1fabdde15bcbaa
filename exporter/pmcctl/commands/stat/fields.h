/* The lines of `perf stat -x` and `perf stat -j`, for scripts. */
#pragma once

#include <stdio.h>

#include "places.h"

struct pmc_stat_format {
    FILE *out;
    const char *separator; /* of -x, or NULL */
    enum pmc_stat_split split;
    bool has_headings; /* those of --metric-only, which are printed once */
};

/* These take a reading that has its rates. */
void pmc_stat_print_fields(const struct pmc_stat_format *format, const json_t *reading);
void pmc_stat_print_metric_fields(struct pmc_stat_format *format, const json_t *reading);
