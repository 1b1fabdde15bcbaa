/* The status page, what it needs to know beside the metrics, and the probes. */
#include <string.h>

#include "api.h"
#include "exporter/page/page.h"
#include "pmc/duration.h"
#include "pmc/text.h"

bool pmc_get_page(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_response *response = call->response;
    char *page = pmc_page_render(call->daemon->options->telemetry_path);

    if (!page)
        return pmc_fail_memory(error);
    pmc_response_text(response, "text/html; charset=utf-8", page, strlen(page));
    pmc_response_header(
        response, "Content-Security-Policy",
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'");
    return true;
}

bool pmc_get_status(struct pmc_call *call, PMC_UNUSED struct pmc_error *error)
{
    const struct pmc_daemon *daemon = call->daemon;

    return pmc_reply(call, 200,
                     json_pack("{s:f, s:o, s:f, s:o*}", "start_time_seconds",
                               (double)daemon->started / PMC_SECOND, "control_socket",
                               pmc_json_text(daemon->options->control_socket), "scrapes_per_second",
                               daemon->host->limits.scrapes_per_second, "pause_expires_in_seconds",
                               pmc_timer_json(&daemon->registry.pause)));
}

/* Nothing is served before start-up has finished, so to answer is to be ready. */
bool pmc_get_probe(struct pmc_call *call, struct pmc_error *error)
{
    char *text = strdup("OK\n");

    if (!text)
        return pmc_fail_memory(error);
    pmc_response_text(call->response, "text/plain; charset=utf-8", text, strlen(text));
    return true;
}
