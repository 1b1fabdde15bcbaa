/* Fuzz targets for what pmcctl parses. */
#include <assert.h>
#include <string.h>

#include "exporter/pmcctl/client/cgroups.h"
#include "exporter/pmcctl/client/hostlist.h"
#include "exporter/pmcctl/client/sample.h"
#include "exporter/pmcctl/output/node_range.h"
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

enum { MAX_FOLDED = 500 };

/* Folding the names under ranges and expanding those again gives the same names. */
static void expect_round_trip(json_t *hosts)
{
    json_t *names = json_array(), *range, *again, *nothing;
    struct pmc_error error;
    bool has_brackets = false;
    const char *name;

    json_object_foreach(hosts, name, nothing) {
        json_array_append_new(names, json_string(name));
        has_brackets |= strpbrk(name, "[]") != NULL;
    }
    range = pmc_node_range(names);
    again = pmc_hostlist_expand(json_string_value(range), &error);
    assert(has_brackets || json_equal(again, hosts));
    json_decref(again);
    json_decref(range);
    json_decref(names);
}

static void fuzz_hosts(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    json_t *hosts = pmc_hostlist_expand(text, &error);

    fuzz_expect_explained(hosts, &error);
    assert(json_object_size(hosts) <= PMC_MAX_HOSTS);
    if (hosts && json_object_size(hosts) <= MAX_FOLDED)
        expect_round_trip(hosts);
    json_decref(hosts);
}

FUZZ_TARGET(hosts, fuzz_hosts);

static void fuzz_mountinfo(const char *text, size_t length)
{
    FILE *mountinfo = fmemopen((char *)text, length + 1, "r");
    char mount[PATH_MAX];

    if (pmc_cgroups_choose_mount(mountinfo, mount))
        assert(memmem(text, length, mount, strlen(mount)));
    fclose(mountinfo);
}

FUZZ_TARGET(mountinfo, fuzz_mountinfo);
