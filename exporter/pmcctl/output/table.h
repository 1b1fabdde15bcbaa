/* Aligned tables of JSON objects. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "pmc/util.h"

enum pmc_cell_format {
    PMC_CELL_TEXT,     /* any value: lists as a,b and objects as a=1 b=2 */
    PMC_CELL_BRIEF,    /* the same, cut short */
    PMC_CELL_BELOW,    /* the same, on a line of its own under the row */
    PMC_CELL_DURATION, /* seconds, as 1h30m */
    PMC_CELL_TIME,     /* seconds since 1970, as the time of day */
    /* These are aligned to the right. */
    PMC_CELL_NUMBER,  /* 1,234,567 */
    PMC_CELL_RATIO,   /* 1.25 */
    PMC_CELL_RATE,    /* 1.23M */
    PMC_CELL_PERCENT, /* 0.5 as 50.0% */
};

struct pmc_column {
    const char *heading; /* NULL ends the columns */
    const char *key;     /* the row's member, or failing that a path through it: "spec.job" */
    enum pmc_cell_format format;
    const char *above;  /* an upper heading, or NULL */
    const char *within; /* the member of the row that holds `key`, or NULL for the row itself */
};

/* An absent value is a dash, and a column with nothing in it is left out. */
void pmc_table_print(FILE *out, const struct pmc_column *columns, const json_t *rows);
/* Puts the largest number first, then goes by "name"; with no `key`, by "name" alone. */
void pmc_table_sort(json_t *rows, const char *within, const char *key);
