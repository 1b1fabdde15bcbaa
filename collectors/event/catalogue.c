/* The catalogue's life, and what it says of this host. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "drivers.h"
#include "libpfm_tables.h"
#include "pmc/check.h"
#include "pmc/duration.h"
#include "pmc/kernel.h"
#include "pmus.h"
#include "tools.h"
#include "tracepoint.h"
#include "vendor_file.h"
#include "vendor_tables.h"

static const struct pmc_family pmu_info = {
    "pmc_pmu_info", PMC_GAUGE, "1 for each PMU of the kernel, with the model that libpfm4 sees."};
static const struct pmc_family cpu_info = {"pmc_cpu_info", PMC_GAUGE,
                                           "1, with the model of this host's CPUs."};
static const struct pmc_family cache_level_info = {
    "pmc_cache_level_info", PMC_GAUGE,
    "1, with the cache that cache-references and cache-misses count on this CPU."};

struct pmc_catalogue *pmc_catalogue_new(const struct pmc_host *host, struct pmc_error *error)
{
    struct pmc_catalogue *catalogue = pmc_libpfm_prepare() ? malloc(sizeof *catalogue) : NULL;

    if (!catalogue) {
        pmc_fail_memory(error);
        return NULL;
    }
    *catalogue = (struct pmc_catalogue){.host = host, .own_tracefs = pmc_tracefs_mount(host)};
    catalogue->cpu = pmc_cpu_model_read(host, pmc_cpus_next(&host->online, 0));
    /* An unreadable sysfs fails each event later, which lets the other collectors run. */
    if (!pmc_pmus_refresh(catalogue, error) && !pmc_error_is_hosts(error)) {
        pmc_catalogue_free(catalogue);
        return NULL;
    }
    return catalogue;
}

void pmc_catalogue_free(struct pmc_catalogue *catalogue)
{
    if (!catalogue)
        return;
    if (catalogue->own_tracefs >= 0)
        close(catalogue->own_tracefs);
    for (size_t i = 0; i < PMC_RECENT_ANSWERS; i++)
        json_decref(catalogue->recent[i].body);
    pmc_labels_free(catalogue->cpu_labels);
    pmc_labels_free(catalogue->cache_labels);
    pmc_vendor_clear(&catalogue->tables);
    free(catalogue->places);
    pmc_pmus_free(catalogue);
    free(catalogue);
}

json_t *pmc_catalogue_recent(struct pmc_catalogue *catalogue, enum pmc_recent which,
                             json_t *(*describe)(struct pmc_catalogue *catalogue))
{
    struct pmc_recent_answer *answer = &catalogue->recent[which];

    if (!answer->body || pmc_now() >= answer->expires) {
        json_decref(answer->body);
        answer->body = describe(catalogue);
        answer->expires = pmc_now() + 10 * PMC_SECOND;
    }
    return answer->body;
}

static bool probe_encoding(const struct pmc_catalogue *catalogue, const char *name,
                           const struct pmc_encoding *encoding, struct pmc_error *error)
{
    struct perf_event_attr attr =
        encoding->topdown ? pmc_encoding_slots(encoding).attr : encoding->attr;
    struct pmc_cpus cpus;

    pmc_pmu_cpus(catalogue, encoding->pmu, &cpus);
    if (pmc_cpus_count(&cpus) == 0)
        return true;
    /* To open these is to patch the kernel's code. The dummy needs the same right. */
    if (attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_DUMMY;
    }
    attr.disabled = true;

    int fd = pmc_perf_open(&attr, -1, pmc_cpus_next(&cpus, 0), -1, 0);
    if (fd < 0)
        return pmc_host_refusal(catalogue->host, name, errno, error);
    pmc_perf_close(fd);
    return true;
}

bool pmc_event_opens(const struct pmc_catalogue *catalogue, const char *name,
                     const struct pmc_event *event, struct pmc_error *error)
{
    for (size_t i = 0; i < event->count; i++)
        if (!probe_encoding(catalogue, name, &event->encodings[i], error))
            return false;
    return true;
}

bool pmc_event_probe(struct pmc_catalogue *catalogue, const char *name, struct pmc_error *error)
{
    if (pmc_event_tool(name))
        return pmc_tool_probe(catalogue, pmc_event_tool(name), error);

    struct pmc_event *event = pmc_event_resolve(catalogue, name, PMC_LEVEL_ALL, error);
    bool ok = event && pmc_event_opens(catalogue, name, event, error);

    free(event);
    return ok;
}

static void check_guests(const struct pmc_catalogue *catalogue, json_t *checks)
{
    struct pmc_error error;

    if (!pmc_guests_own_pmu(catalogue))
        return;
    pmc_error_set(&error, PMC_UNSUPPORTED, PMC_HINT_MEDIATED,
                  "KVM gives the PMU to its guests, so hardware events count the host alone");
    pmc_check_failed(checks, "guest_events", &error);
}

static void check_uncore(const struct pmc_catalogue *catalogue, json_t *checks)
{
    struct pmc_error error;
    size_t count = 0;

    pmc_pmus_foreach(node, catalogue)
        count += node->pmu.per_package;
    if (count > 0) {
        pmc_check_passed(checks, "uncore_pmus", "the kernel has %zu uncore and power PMUs", count);
        return;
    }
    pmc_error_set(&error, PMC_NO_PMU,
                  "on bare metal, load the module rapl, and intel_uncore or amd_uncore; virtual "
                  "machines have none",
                  "the kernel has no PMU for memory controllers, shared caches or power");
    pmc_check_failed(checks, "uncore_pmus", &error);
}

void pmc_catalogue_check(struct pmc_catalogue *catalogue, json_t *checks)
{
    static const struct {
        const char *check, *event;
    } samples[] = {{"hardware_events", "cycles"},
                   {"software_events", "context-switches"},
                   {"tracepoints", "sched:sched_switch"}};
    struct pmc_error error;

    for (size_t i = 0; i < PMC_COUNT(samples); i++) {
        if (pmc_event_probe(catalogue, samples[i].event, &error))
            pmc_check_passed(checks, samples[i].check, "events such as %s can be counted",
                             samples[i].event);
        else
            pmc_check_failed(checks, samples[i].check, &error);
    }
    check_guests(catalogue, checks);
    check_uncore(catalogue, checks);
    pmc_vendor_check(catalogue, checks);
    pmc_libpfm_check(checks);
}

void pmc_catalogue_collect(struct pmc_catalogue *catalogue, struct pmc_scrape *scrape)
{
    const char *level = pmc_cpu_model_cache_level(&catalogue->cpu);

    if (!catalogue->cpu_labels)
        catalogue->cpu_labels = pmc_labels_new("model", pmc_cpu_model_name(&catalogue->cpu));
    if (catalogue->cpu_labels)
        scrape->count(scrape, &cpu_info, catalogue->cpu_labels, NULL, 1);
    if (level && pmc_pmu_of_class(catalogue, PMC_PMU_CORE)) {
        if (!catalogue->cache_labels)
            catalogue->cache_labels = pmc_labels_new("level", level);
        if (catalogue->cache_labels)
            scrape->count(scrape, &cache_level_info, catalogue->cache_labels, NULL, 1);
    }
    pmc_pmus_foreach(node, catalogue) {
        if (!node->labels)
            node->labels = pmc_labels_new("pmu", node->name, "type", pmc_pmu_kind(&node->pmu),
                                          "model", node->model);
        if (node->labels)
            scrape->count(scrape, &pmu_info, node->labels, NULL, 1);
    }
}
