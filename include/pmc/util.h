/* The few macros that every module wants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PMC_COUNT(array)    (sizeof(array) / sizeof((array)[0]))
#define PMC_MIN(a, b)       ((a) < (b) ? (a) : (b))
#define PMC_MAX(a, b)       ((a) > (b) ? (a) : (b))
#define PMC_PRINTF(f, args) __attribute__((format(printf, f, args)))
#define PMC_UNUSED          __attribute__((unused))

/* Names and their values in turn, as labels and log lines take them. A NULL value is left out. */
#define PMC_PAIRS(...) ((const char *const[]){__VA_ARGS__, NULL})
