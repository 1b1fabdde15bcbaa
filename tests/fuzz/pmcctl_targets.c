/* Fuzz targets for what pmcctl parses. */
#include <assert.h>

#include "exporter/pmcctl/client/hostlist.h"
#include "exporter/pmcctl/client/sample.h"
#include "pmc/text.h"
#include "targets.h"

static void fuzz_text(const char *text, PMC_UNUSED size_t length)
{
    json_t *valid = pmc_json_text(text);
    double value;

    assert(valid);
    json_decref(valid);
    json_decref(pmc_sample_parse(text, &value));
}

FUZZ_TARGET(text, fuzz_text);

static void fuzz_hosts(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    json_t *hosts = pmc_hostlist_expand(text, &error);

    fuzz_expect_explained(hosts, &error);
    assert(json_object_size(hosts) <= PMC_MAX_HOSTS);
    json_decref(hosts);
}

FUZZ_TARGET(hosts, fuzz_hosts);
