/* The wording of what was found and of what to try, for `why` and for `report`. */
#pragma once

struct pmc_advice {
    const char *name;
    const char *finding; /* in the past tense, to follow "it" or "its cores" */
    const char *remedy;  /* whole sentences, without the last full stop; or NULL */
};

/* For a verdict of `why`, or for a top-down metric with or without its tma_. NULL for any other. */
const struct pmc_advice *pmc_advice_for(const char *name);
