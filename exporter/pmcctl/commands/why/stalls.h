/* The second question: while it ran, where did it stall? */
#pragma once

#include "inquiry.h"

/*
 * Goes down the top-down tree, with one step for each level. It adds to the answer "stalls" (the
 * metrics that it counted), "bottleneck", "followed", and where they apply "close_stalls" and
 * "sample_with".
 */
void pmc_stalls_find(struct pmc_inquiry *inquiry);
