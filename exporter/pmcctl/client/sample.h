/* Reading the daemon's /metrics, in Prometheus's text format. */
#pragma once

#include <jansson.h>

#include "pmc/util.h"

/* Cuts the next line out of `*text` and returns it; NULL after the last. */
char *pmc_next_line(char **text);

/*
 * The labels of a sample's line as a new object, with its value in `value`. NULL for a comment,
 * or for anything else that is no sample.
 */
json_t *pmc_sample_parse(const char *line, double *value);
