/* "Did you mean": keeps the few names closest to one that was not found. */
#pragma once

#include "pmc/error.h"

enum { PMC_NEAR_NAMES = 3, PMC_NEAR_LENGTH = 112 };

/* Start with `struct pmc_near near = {.wanted = name}`. */
struct pmc_near {
    const char *wanted;
    size_t count;
    struct pmc_near_name {
        unsigned distance;
        char text[PMC_NEAR_LENGTH];
    } names[PMC_NEAR_NAMES];
};

/* Copies the name if it is among the closest so far. */
void pmc_near_offer(struct pmc_near *near, const char *name);
/* Puts "did you mean ...?" in front of the error's hint, if anything came close. */
void pmc_near_hint(const struct pmc_near *near, struct pmc_error *error);
