/* libpfm4's spelling: "[table::]EVENT[:MASK...][:modifier=value...]", with dots for colons too. */
#pragma once

#include "builder.h"

/* PMC_NOT_FOUND if no table has the event. */
bool pmc_libpfm_parse(struct pmc_builder *builder, struct pmc_error *error);
