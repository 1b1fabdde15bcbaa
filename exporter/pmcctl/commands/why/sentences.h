/* The answer of `why`, for people. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void pmc_sentences_print(FILE *out, const json_t *answer);
