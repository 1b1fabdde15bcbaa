/* Numbers and foreign bytes as text. Any thread may call. */
#pragma once

#include <jansson.h>

#include "pmc/util.h"

enum { PMC_DECIMAL_SIZE = 21 };

/* The digits of a number, valid to the end of the enclosing block. */
#define PMC_DECIMAL(number) pmc_decimal((char[PMC_DECIMAL_SIZE]){0}, number)

const char *pmc_decimal(char out[PMC_DECIMAL_SIZE], uint64_t number);
/* Writes at most 20 digits and no terminator; returns their end. */
char *pmc_put_decimal(char *out, uint64_t number);

/* Decimal, or hexadecimal after 0x. The whole text must be the number. */
bool pmc_parse_u64(const char *text, uint64_t *number);

/*
 * A new valid UTF-8 copy of any bytes, or NULL. A stray byte becomes \xNN, and distinct inputs
 * stay distinct.
 */
char *pmc_text_clean(const char *bytes);
/* A new JSON string of any bytes, cleaned likewise. */
json_t *pmc_json_text(const char *bytes);
/* A new JSON number: exact up to 2^63 - 1, where jansson's integers end, and rounded beyond. */
json_t *pmc_json_count(uint64_t count);
