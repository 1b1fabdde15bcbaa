/* GET /metrics: one scrape, from its headers to its page. */
#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "exporter/expose/negotiate.h"
#include "exporter/expose/self.h"
#include "pmc/duration.h"

#define DEFAULT_TIMEOUT (10 * PMC_SECOND) /* Prometheus's own */

static const struct pmc_family
    success = {"pmc_scrape_collector_success", PMC_GAUGE, "Whether a collector succeeded."},
    duration = {"pmc_scrape_collector_duration_seconds", PMC_GAUGE, "How long a collector took."},
    build = {"pmc_exporter_build_info", PMC_GAUGE, "1, labelled with the version and revision."},
    reloaded = {"pmc_exporter_config_last_reload_successful", PMC_GAUGE,
                "Whether the last reload of the configuration succeeded."},
    enforcing = {"pmc_enforcement_enabled", PMC_GAUGE, "Whether grants are checked."},
    paused = {"pmc_paused", PMC_GAUGE, "Whether the PMU has been freed for another profiler."};

static bool find_collectors(const struct pmc_options *options, json_t *names, uint32_t allowed,
                            uint32_t *found, struct pmc_error *error)
{
    json_t *name;
    size_t i;

    json_array_foreach(names, i, name) {
        int collector = pmc_choice_find(options->collectors, json_string_value(name), error);

        if (collector < 0)
            return false;
        if (!(allowed >> collector & 1))
            return pmc_fail(error, PMC_INVALID,
                            "leave it out, or switch it on with --collector.NAME",
                            "the %s collector is off", options->collectors[collector]);
        *found |= 1U << collector;
    }
    return true;
}

/* The collectors that collect[] names, or else all that are enabled and not in exclude[]. */
static bool choose_collectors(const struct pmc_options *options, json_t *query, uint32_t *chosen,
                              struct pmc_error *error)
{
    json_t *collect = json_object_get(query, "collect[]");
    json_t *exclude = json_object_get(query, "exclude[]");
    uint32_t named = 0;

    if (collect && exclude)
        return pmc_fail(error, PMC_INVALID, "use one of the two",
                        "the query has both collect[] and exclude[]");
    if (!find_collectors(options, collect, options->enabled, &named, error))
        return pmc_fail_within(error, "collect[]");
    if (!find_collectors(options, exclude, UINT32_MAX, &named, error))
        return pmc_fail_within(error, "exclude[]");
    *chosen = collect ? named : options->enabled & ~named;
    return true;
}

/* Early enough for the page to arrive before the scraper gives up. */
static int64_t deadline_of(const struct pmc_request *request)
{
    const char *header = pmc_request_header(request, "X-Prometheus-Scrape-Timeout-Seconds");
    int64_t now = pmc_now();
    double seconds = header ? strtod(header, NULL) : 0;
    int64_t timeout =
        seconds > 0 && seconds < 3600 ? (int64_t)(seconds * PMC_SECOND) : DEFAULT_TIMEOUT;

    /* The scraper's clock ran while it waited its turn. */
    timeout -= now - request->arrived;
    /* A floor, so that no caller can have healthy sources marked as stuck. */
    timeout = PMC_MAX(timeout, 100 * PMC_MILLISECOND);
    return now + timeout - PMC_MIN(timeout / 4, PMC_SECOND / 2);
}

/* `room` is how many series discovered devices may still have; armed objects come first. */
static bool run_collector(struct pmc_daemon *daemon, size_t collector, struct pmc_scrape *scrape,
                          size_t *room)
{
    switch (collector) {
    case PMC_GROUPS:
        pmc_catalogue_collect(daemon->catalogue, scrape);
        pmc_groups_fetch(daemon->groups);
        break;
    case PMC_SLICES:
        pmc_slices_collect(daemon->slices, scrape);
        break;
    case PMC_CONTEXTS:
        pmc_nics_collect_configured(daemon->nics, scrape);
        break;
    default:
        return pmc_nics_collect(daemon->nics, collector - PMC_KINDS, scrape, room);
    }
    return pmc_list_collect(&daemon->registry.lists[collector], scrape);
}

static void collect(struct pmc_daemon *daemon, uint32_t chosen, struct pmc_scrape *scrape)
{
    struct pmc_budget *budget = &daemon->registry.budget;
    size_t offered = pmc_budget_room_for_nics(budget), room = offered;

    for (size_t i = 0; daemon->options->collectors[i]; i++) {
        struct pmc_labels *labels = daemon->collector_labels[i];
        int64_t began;

        if (!(chosen >> i & 1))
            continue;
        began = pmc_now();
        bool succeeded = run_collector(daemon, i, scrape, &room);
        scrape->count(scrape, &success, labels, NULL, succeeded);
        scrape->seconds(scrape, &duration, labels, NULL, pmc_now() - began);
    }
    pmc_budget_note_nics(budget, offered - room, chosen == daemon->options->enabled);
    scrape->count(scrape, &build, daemon->build_labels, NULL, 1);
    scrape->count(scrape, &reloaded, NULL, NULL, !daemon->reload_failed);
    scrape->count(scrape, &enforcing, NULL, NULL, daemon->access.enforcing);
    scrape->count(scrape, &paused, NULL, NULL, daemon->registry.pause.due != 0);
    if (!daemon->options->disable_exporter_metrics)
        pmc_self_collect(scrape, daemon->started);
}

/* A job is a tenant like any other: its grant is for its own objects, and this shows everyone's. */
static bool is_paced(const struct pmc_call *call)
{
    const struct pmc_request *request = call->request;

    if (!call->daemon->host->limits.paces_scrapes)
        return false;
    if (call->caller.role == PMC_ROLE_ADMIN || request->peer->privileged || request->verified)
        return false;
    /* Where there are passwords, the guard lets no anonymous caller through without one. */
    bool gave_password =
        call->caller.role == PMC_ROLE_ANONYMOUS && request->web->passwords.count > 0;
    return !gave_password;
}

static bool check_rate(const struct pmc_call *call, struct pmc_error *error)
{
    const struct pmc_request *request = call->request;
    double per_second = call->daemon->host->limits.scrapes_per_second;

    if (per_second == 0)
        return true;
    bool by_status_page = pmc_request_header(request, "X-Status-Page");
    if (pmc_peer_check_scrape(request->peer, per_second, by_status_page, error))
        return true;
    pmc_response_header(call->response, "Retry-After", "1");
    return false;
}

static bool send_page(struct pmc_call *call, uint32_t chosen, struct pmc_error *error)
{
    struct pmc_exposition *exposition = call->daemon->exposition;
    const struct pmc_request *request = call->request;
    enum pmc_format format = pmc_negotiate_format(pmc_request_header(request, "Accept"));
    bool gzip = pmc_negotiate_gzip(pmc_request_header(request, "Accept-Encoding"));
    size_t length;

    collect(call->daemon, chosen, pmc_exposition_begin(exposition, format, deadline_of(request)));
    char *page = pmc_exposition_finish(exposition, gzip, &length);
    if (!page)
        return pmc_fail_memory(error);

    pmc_response_text(call->response, pmc_format_content_type(format), page, length);
    if (gzip)
        pmc_response_header(call->response, "Content-Encoding", "gzip");
    return true;
}

bool pmc_get_metrics(struct pmc_call *call, struct pmc_error *error)
{
    json_t *query = pmc_request_query(call->request, error);
    uint32_t chosen;
    bool valid = query && choose_collectors(call->daemon->options, query, &chosen, error);

    json_decref(query);
    if (!valid || !check_rate(call, error))
        return false;
    if (is_paced(call) && !pmc_request_pace(call->request))
        return true; /* this is called again in its turn */
    return send_page(call, chosen, error);
}
