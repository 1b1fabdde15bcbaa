/* The registers of Cray's Gemini and Aries chips. */
#pragma once

#include "collectors/nic/device/registers.h"

enum pmc_chip { PMC_GEMINI, PMC_ARIES };

/* Adds a map's registers, if `map` is not NULL, and then each built-in one that it lacks. */
bool pmc_cray_load(struct pmc_registers *catalogue, enum pmc_chip chip, const char *map,
                   size_t length, struct pmc_error *error);
/* A new object with the globs of the default contexts, "nic" and "tiles". */
json_t *pmc_cray_contexts(enum pmc_chip chip);
/* A filter's set-up word from {"pattern", "mask", "phit"}. */
bool pmc_cray_encode(enum pmc_chip chip, const struct pmc_mmr *mmr, json_t *fields, uint64_t *raw,
                     struct pmc_error *error);
