/* The first question: was it running, waiting or asleep, and for whom did it wait? */
#pragma once

#include "inquiry.h"

/* The groups that count this. Either may be NULL. */
struct pmc_waiting {
    struct pmc_inquiry_group *of_process, *of_cgroups;
};

/* If one of these fails and leaves the error unset, the fleet's call says why. */
bool pmc_waiting_begin(struct pmc_inquiry *inquiry, struct pmc_waiting *waiting);
/* Puts the times and the verdict in the answer. */
bool pmc_waiting_end(struct pmc_inquiry *inquiry, const struct pmc_waiting *waiting,
                     struct pmc_error *error);
