/* Series of rates on one time axis: as a chart for the terminal, or as CSV. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/*
 * Each of `series` has "object", "name", "key" (those two together), "times", "values" and
 * "period_seconds", and may have a "node". Times rise, and each is the end of its sample's period.
 * A value that is null was not measured.
 */
void pmc_chart_print(FILE *out, const json_t *series, size_t width);
/* A line for each time that any of them has, and a column for each. */
void pmc_chart_print_csv(FILE *out, const json_t *series);
