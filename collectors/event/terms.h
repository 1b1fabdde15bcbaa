/* "pmu/term=value,alias/": which PMUs a name covers. */
#pragma once

#include "builder.h"

/* If the name is EVENT/terms/ and the terms change nothing, cuts them off `base`. */
void pmc_terms_drop_idle(struct pmc_builder *builder);
bool pmc_terms_parse(struct pmc_builder *builder, struct pmc_error *error);
/* An alias without its PMU, as in "tsc", on every PMU that has it. PMC_NOT_FOUND if none has. */
bool pmc_alias_parse(struct pmc_builder *builder, struct pmc_error *error);
