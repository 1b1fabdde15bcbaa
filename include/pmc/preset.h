/* Presets: named lists of events, or of metrics, chosen to suit this host's CPU. */
#pragma once

#include "pmc/error.h"

struct pmc_catalogue;

/* Whether a preset gives metrics, and so is planned by pmc_metrics_new. */
bool pmc_preset_has_metrics(const char *name);
/* A preset's events for this host: a new array of sets, each an array of names. */
json_t *pmc_preset_sets(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error);
/* A new response body for /presets. */
json_t *pmc_catalogue_presets(struct pmc_catalogue *catalogue);
