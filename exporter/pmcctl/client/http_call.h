/* HTTP calls, any number of them at once. */
#pragma once

#include "endpoint.h"

struct pmc_http_call {
    /* What to ask. The pointers are borrowed, and a call without a server is passed over. */
    const struct pmc_endpoint *server;
    const char *method;
    const char *path; /* under /api/v1/, unless it starts with a slash */
    const char *body; /* or NULL */

    /* What came of it. */
    long status;           /* 0 if no answer came */
    char *text;            /* the answer, unless it was the API's JSON; may be NULL */
    json_t *document;      /* the API's answer, or NULL */
    json_t *problem;       /* with "detail" and "hint", if it failed */
    const char *unreached; /* why no answer came, in words that name no server; or NULL */
    bool failed;
    bool shown; /* in a table */
};

struct pmc_call_options {
    size_t parallel;
    int64_t timeout; /* of each call */
    bool shows_progress;
};

void pmc_http_calls_run(struct pmc_http_call *calls, size_t count,
                        const struct pmc_call_options *options);
void pmc_http_call_fail(struct pmc_http_call *call, const struct pmc_error *error);
/* Frees what came of it. */
void pmc_http_call_clear(struct pmc_http_call *call);
