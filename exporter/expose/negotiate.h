/* What a scraper's headers ask for. A header that is absent is NULL. */
#pragma once

#include "exposition.h"

/* Text 0.0.4, unless Accept prefers OpenMetrics 1.0 or protobuf. */
enum pmc_format pmc_negotiate_format(const char *accept);
bool pmc_negotiate_gzip(const char *accept_encoding);
