/* The two routes with fixed answers: the status page and the probes. */
#include <string.h>

#include "api.h"
#include "exporter/page/page.h"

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

/* Nothing is served before start-up has finished, so to answer is to be ready. */
bool pmc_get_probe(struct pmc_call *call, struct pmc_error *error)
{
    char *text = strdup("OK\n");

    if (!text)
        return pmc_fail_memory(error);
    pmc_response_text(call->response, "text/plain; charset=utf-8", text, strlen(text));
    return true;
}
