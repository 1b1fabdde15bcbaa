#include "config.h"

#include <stdlib.h>

#include "pmc/log.h"

#define SECTION(key, index)                                                                        \
    .name = (key), .type = PMC_FIELD_OBJECT, .offset = offsetof(struct file, sections[index])

enum { NOT_GIVEN = -1 };

struct file {
    json_t *sections[PMC_KINDS], *devices, *nics, *limits;
};

static const struct pmc_field file_fields[] = {
    {SECTION("groups", PMC_GROUPS)},
    {SECTION("slices", PMC_SLICES)},
    {SECTION("contexts", PMC_CONTEXTS)},
    {PMC_FIELD(struct file, devices, OBJECT)},
    {PMC_FIELD(struct file, nics, OBJECT)},
    {PMC_FIELD(struct file, limits, OBJECT)},
    {0},
};

static const struct pmc_field limit_fields[] = {
    {PMC_FIELD(struct pmc_limits, series, INTEGER), .fallback = "200000", .min = 1,
     .max = 100000000},
    {PMC_FIELD(struct pmc_limits, objects, INTEGER), .fallback = "4096", .min = 1, .max = 1000000},
    {PMC_FIELD(struct pmc_limits, objects_per_job, INTEGER), .fallback = "16", .max = 1000000},
    {PMC_FIELD(struct pmc_limits, events_per_job, INTEGER), .fallback = "128", .max = 1000000},
    {PMC_FIELD(struct pmc_limits, spec_bytes_per_job, INTEGER), .fallback = "524288",
     .max = 1 << 30},
    {PMC_FIELD(struct pmc_limits, cgroups_per_user, INTEGER), .fallback = "256", .max = 1000000},
    {PMC_FIELD(struct pmc_limits, history_bytes, INTEGER), .fallback = "67108864",
     .max = INT64_C(1) << 40},
    {PMC_FIELD(struct pmc_limits, workload_share, NUMBER), .fallback = "0.05", .max = 1},
    {PMC_FIELD(struct pmc_limits, sampling_share, NUMBER), .fallback = "0.2", .max = 1},
    {PMC_FIELD(struct pmc_limits, scrapes_per_second, NUMBER), .max = 1000000},
    {0},
};

static json_t *default_groups(const struct pmc_host *host)
{
    struct pmc_cpus ordinary = host->online;
    json_t *cpus;

    /* Reading a counter interrupts its CPU, which is what isolation is there to prevent. */
    pmc_cpus_subtract(&ordinary, &host->isolated);
    cpus = pmc_cpus_count(&host->isolated) ? pmc_cpus_json(&ordinary) : NULL;
    return json_pack("{s:{s:s, s:O*}, s:{s:s, s:o*}}", "ipc", "preset", "ipc", "cpus", cpus,
                     "software", "preset", "software", "cpus", cpus);
}

static void choose_sections(struct pmc_config *config, const struct file *file,
                            const struct pmc_host *host)
{
    config->sections[PMC_GROUPS] = default_groups(host);
    config->sections[PMC_SLICES] =
        json_pack("{s:{s:s, s:s}}", "system", "workload", "observe", "period", "1s");
    config->sections[PMC_CONTEXTS] = pmc_nic_config_contexts(config->nic_config);

    for (int kind = 0; kind < PMC_KINDS; kind++) {
        if (file->sections[kind]) {
            json_decref(config->sections[kind]);
            config->sections[kind] = json_incref(file->sections[kind]);
        }
    }
}

static bool parse(struct pmc_config *config, const struct pmc_host *host, struct pmc_error *error)
{
    json_t *root = config->document.root, *section;
    struct file file = {0};
    const char *key;

    if (json_is_null(root))
        pmc_log(PMC_WARN, "the configuration is empty, so the defaults apply", "file",
                config->document.path);
    /* A section with all its entries commented out is present, and so replaces its default. */
    json_object_foreach(root, key, section)
        if (json_is_null(section) || (json_is_array(section) && json_array_size(section) == 0))
            json_object_set_new(root, key, json_object());

    if (!pmc_spec_take(file_fields, root, &file, error))
        return false;
    config->limits.scrapes_per_second = NOT_GIVEN;
    if (!pmc_spec_take(limit_fields, file.limits, &config->limits, error))
        return pmc_fail_within(error, "limits");
    config->limits.paces_scrapes = config->limits.scrapes_per_second == NOT_GIVEN;
    if (config->limits.paces_scrapes)
        config->limits.scrapes_per_second = 0;

    config->devices = file.devices;
    config->nics = file.nics;
    config->nic_config = pmc_nic_config_new(file.devices, file.nics, config->document.path, error);
    if (!config->nic_config)
        return false;
    pmc_nic_config_warn(config->nic_config);
    choose_sections(config, &file, host);
    return true;
}

struct pmc_config *pmc_config_load(const char *path, const struct pmc_host *host,
                                   struct pmc_error *error)
{
    struct pmc_config *config = calloc(1, sizeof *config);

    if (!config) {
        pmc_fail_memory(error);
        return NULL;
    }
    if (!path || pmc_document_load(&config->document, path, error)) {
        if (parse(config, host, error))
            return config;
        pmc_document_locate(&config->document, error);
    }
    pmc_config_free(config);
    return NULL;
}

void pmc_config_free(struct pmc_config *config)
{
    if (!config)
        return;
    for (int kind = 0; kind < PMC_KINDS; kind++)
        json_decref(config->sections[kind]);
    pmc_nic_config_free(config->nic_config);
    pmc_document_release(&config->document);
    free(config);
}
