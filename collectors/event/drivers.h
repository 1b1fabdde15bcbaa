/* What the kernel's drivers, from Linux 5.10 on, leave to the program that reads their counts. */
#pragma once

#include "pmc/event.h"

#define PMC_HINT_MEDIATED "count inside the guest, or load KVM without enable_mediated_pmu"

/* Fills in `width` and the members after it, from those before. */
void pmc_drivers_describe(struct pmc_encoding *encoding);
