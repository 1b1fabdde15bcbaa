/* Prometheus's protobuf format, which alone has native histograms and created timestamps. */
#pragma once

#include "writer.h"

extern const struct pmc_encoder pmc_protobuf_encoder;
