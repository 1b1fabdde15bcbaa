/* Empties one of BPF's two tables, and puts each row together from its blocks. */
#pragma once

#include "pmc/attribution.h"

/* False if memory ran out, and some rows were dropped. */
bool pmc_drain_table(struct pmc_bpf *bpf, unsigned table, size_t width,
                     const struct pmc_attribution_sink *sink);
