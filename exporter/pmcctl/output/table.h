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
    PMC_CELL_DIGITS,  /* 1234567 */
    PMC_CELL_RATIO,   /* 1.25 */
    PMC_CELL_RATE,    /* 1.23M, or with a unit 1.23 MB/s */
    PMC_CELL_PERCENT, /* 0.5 as 50.0% */
};

struct pmc_column {
    const char *heading; /* NULL ends the columns */
    const char *key;     /* the row's member, or failing that a path through it: "spec.job" */
    enum pmc_cell_format format;
    const char *above;  /* an upper heading, or NULL */
    const char *within; /* the member of the row that holds `key`, or NULL for the row itself */
    const char *unit;   /* of a rate, or NULL */
};

/* An absent value is a dash, and a column with nothing in it is left out. */
void pmc_table_print(FILE *out, const struct pmc_column *columns, const json_t *rows);
/* A new text that is equal for rows that look the same in their first `count` columns, or NULL. */
char *pmc_table_row_text(const json_t *row, const struct pmc_column *columns, size_t count);
/* Puts the largest number first, or texts in their order. Equal rows keep their order. */
void pmc_table_sort(json_t *rows, const char *within, const char *key);

/* How people write a metric's unit after a prefix, such as "FLOP/s"; NULL if it takes none. */
const char *pmc_unit_symbol(const char *unit);
/* A new string such as "26.3 GFLOP/s". */
json_t *pmc_quantity(double value, const char *symbol);
