/* Aligned tables of JSON objects. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "pmc/util.h"

enum pmc_format {
    PMC_FORMAT_TEXT,     /* any value: lists as a,b and objects as a=1 b=2 */
    PMC_FORMAT_BRIEF,    /* the same, cut short */
    PMC_FORMAT_BELOW,    /* the same, on a line of its own under the row */
    PMC_FORMAT_DURATION, /* seconds, as 1h30m */
    PMC_FORMAT_TIME,     /* seconds since 1970, as the time of day */
    /* These are aligned to the right. */
    PMC_FORMAT_NUMBER,  /* 1,234,567 */
    PMC_FORMAT_RATIO,   /* 1.25 */
    PMC_FORMAT_RATE,    /* 1.23M */
    PMC_FORMAT_PERCENT, /* 0.5 as 50.0% */
};

struct pmc_column {
    const char *heading; /* NULL ends the columns */
    const char *key;     /* the row's member, or failing that a path through it: "spec.job" */
    enum pmc_format format;
    const char *above;  /* an upper heading, or NULL */
    const char *within; /* the member of the row that holds `key`, or NULL for the row itself */
};

/* An absent value is a dash, and a column with nothing in it is left out. */
void pmc_table_print(FILE *out, const struct pmc_column *columns, const json_t *rows);
/* Puts the largest number first, then goes by "name"; with no `key`, by "name" alone. */
void pmc_table_sort(json_t *rows, const char *within, const char *key);
