/* Which names users may give to labels of their own. */
#pragma once

#include "pmc/error.h"

/* Refuses a name that Prometheus would not take, and one that it or we use. */
bool pmc_label_name_check(const char *name, struct pmc_error *error);
