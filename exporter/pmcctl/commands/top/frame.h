/* One frame of `top`, drawn as tables. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/*
 * `frame` is from pmc_rates_update. It fits the size, and says what it left out. `sort` names the
 * column that says what is busiest, or is NULL.
 */
void pmc_frame_print(FILE *out, json_t *frame, const char *sort, size_t height, size_t width);
/* A new copy of the name of the column after `sort`, or before it if `backwards`; or NULL. */
char *pmc_frame_next_column(json_t *frame, const char *sort, bool backwards);
