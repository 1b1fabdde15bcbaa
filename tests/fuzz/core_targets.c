/* Fuzz targets for lists of CPUs and for durations. */
#include <stdlib.h>
#include <string.h>

#include "pmc/cpus.h"
#include "pmc/duration.h"
#include "targets.h"

static void fuzz_cpus(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    struct pmc_cpus cpus, again;
    json_t *shortest = pmc_cpus_parse(text, &cpus, &error) ? pmc_cpus_json(&cpus) : NULL;

    fuzz_expect_explained(shortest, &error);
    if (shortest && !(pmc_cpus_parse(json_string_value(shortest), &again, &error) &&
                      memcmp(&cpus, &again, sizeof cpus) == 0))
        abort();
    json_decref(shortest);
}

FUZZ_TARGET(cpus, fuzz_cpus);

static void fuzz_duration(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    int64_t duration, again;
    bool accepted = pmc_duration_parse(text, &duration, &error);

    fuzz_expect_explained(accepted, &error);
    if (accepted &&
        !(pmc_duration_parse(PMC_DURATION(duration), &again, &error) && again == duration))
        abort();
}

FUZZ_TARGET(duration, fuzz_duration);
