/* Prometheus's text format 0.0.4, and OpenMetrics 1.0, which differs only in its heads and end. */
#pragma once

#include "writer.h"

extern const struct pmc_encoder pmc_text_encoder, pmc_openmetrics_encoder;
