/* "Did you mean": keeps the few names closest to one that was not found. */
#pragma once

#include "pmc/error.h"

enum { PMC_SUGGESTIONS = 3, PMC_SUGGESTION_SIZE = 112 };

/* Start with `struct pmc_suggestions suggestions = {.wanted = name}`. */
struct pmc_suggestions {
    const char *wanted;
    size_t count;
    struct pmc_suggestion {
        unsigned distance;
        char text[PMC_SUGGESTION_SIZE];
    } names[PMC_SUGGESTIONS];
};

/* Copies the name if it is among the closest so far. */
void pmc_suggestions_offer(struct pmc_suggestions *suggestions, const char *name);
/* Puts "did you mean ...?" in front of the error's hint, if anything came close. */
void pmc_suggestions_hint(const struct pmc_suggestions *suggestions, struct pmc_error *error);
