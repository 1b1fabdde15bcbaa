/* The answers in GET /api/v1/host: one for each thing that a host may be able to count. */
#pragma once

#include "pmc/error.h"

/* Appends {"name", "available": true, "detail"}. */
void pmc_check_passed(json_t *checks, const char *name, const char *format, ...) PMC_PRINTF(3, 4);
/* Appends {"name", "available": false, "reason", "detail", "hint"}. */
void pmc_check_failed(json_t *checks, const char *name, const struct pmc_error *cause);
