/* One frame of `top`, drawn as tables. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* `frame` is from pmc_rates_update. It fits the size, and says what it left out. */
void pmc_frame_print(FILE *out, json_t *frame, size_t height, size_t width);
