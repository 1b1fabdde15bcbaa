/* What to try, and which command to run next. */
#pragma once

#include "inquiry.h"

/* Adds the list "advice" to an answer that has its verdict, and "next" if there is a command. */
void pmc_next_steps_add(const struct pmc_inquiry *inquiry);
