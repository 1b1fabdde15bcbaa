/* Fuzz targets for the headers of a request. */
#include <stdlib.h>
#include <string.h>

#include "exporter/expose/negotiate.h"
#include "targets.h"

static void fuzz_accept(const char *text, PMC_UNUSED size_t length)
{
    if (pmc_negotiate_format(text) == PMC_FORMAT_OPENMETRICS && !strcasestr(text, "openmetrics"))
        abort();
    if (pmc_negotiate_gzip(text) && !strcasestr(text, "gzip") && !strchr(text, '*'))
        abort();
}

FUZZ_TARGET(accept, fuzz_accept);
