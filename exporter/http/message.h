/* A whole request and its response, as the server and the API pass them between each other. */
#pragma once

#include "hasher.h"
#include "pacer.h"

enum { PMC_QUERY_LIMIT = 64, PMC_TARGET_LIMIT = 24 << 10 };

/* Everything in it is borrowed, for the length of the call. */
struct pmc_request {
    const char *method;
    const char *path; /* still percent-encoded, so that %2F is no separator */
    const char *body; /* terminated; NULL for none */
    size_t body_length;
    bool too_large; /* the body passed the limit, and was thrown away */

    int64_t arrived; /* when the handler was first called for it, however often it is suspended */

    struct pmc_peer *peer;
    pid_t pid; /* a local peer's process */
    struct pmc_web *web;
    bool encrypted;
    bool certified; /* it has whatever client certificate the web config asks for */
    bool verified;  /* it has one that a trusted authority signed */

    struct pmc_connection *connection;
    struct pmc_hasher *hasher;
    struct pmc_pacer *pacer;
};

struct pmc_response {
    unsigned status;
    char *body; /* the server frees it */
    size_t length;
    const char *headers[12]; /* names and values in turn; they outlive the call */
    char allow[48];          /* room for the value of an Allow header */
};

typedef void pmc_handler(void *data, const struct pmc_request *request,
                         struct pmc_response *response);

const char *pmc_request_header(const struct pmc_request *request, const char *name);
/* A new object of the decoded query, each name to the list of its values; JSON's null for none. */
json_t *pmc_request_query(const struct pmc_request *request, struct pmc_error *error);
/*
 * Whether the request has a password that the web config knows. One that must first be hashed
 * fails for now: the handler's response is thrown away, and it is called again with the verdict.
 */
bool pmc_request_check_password(const struct pmc_request *request, struct pmc_error *error);
/*
 * Whether the pace allows this scrape now. If not, the handler's response is thrown away, and it is
 * called again when it does.
 */
bool pmc_request_pace(const struct pmc_request *request);
/* Undoes percent-encoding in place. False if that yields a NUL. */
bool pmc_url_decode(char *text);

void pmc_response_header(struct pmc_response *response, const char *name, const char *value);
/* A 200. Takes the text. */
void pmc_response_text(struct pmc_response *response, const char *type, char *text, size_t length);
/* Takes the document, which may be NULL when memory ran out. */
void pmc_response_json(struct pmc_response *response, unsigned status, json_t *document);
/* An RFC 9457 problem document. */
void pmc_response_problem(struct pmc_response *response, const struct pmc_error *error);
