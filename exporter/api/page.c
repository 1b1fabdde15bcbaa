/* The two routes with fixed answers: the status page and the probes. */
#include <stdio.h>
#include <string.h>

#include "api.h"

#define PLACEHOLDER "@METRICS@"

extern const char pmc_status_page[];
__asm__(".pushsection .rodata\n"
        ".globl pmc_status_page\n"
        "pmc_status_page:\n"
        ".incbin \"exporter/api/status.html\"\n"
        ".byte 0\n"
        ".popsection");

bool pmc_get_page(struct pmc_call *call, struct pmc_error *error)
{
    struct pmc_response *response = call->response;
    const char *place = strstr(pmc_status_page, PLACEHOLDER);
    char *page;
    int length = asprintf(&page, "%.*s%s%s", (int)(place - pmc_status_page), pmc_status_page,
                          call->daemon->options->telemetry_path, place + strlen(PLACEHOLDER));

    if (length < 0)
        return pmc_fail_memory(error);
    pmc_response_text(response, "text/html; charset=utf-8", page, length);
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
