/* The web config file of Prometheus's exporter-toolkit. */
#pragma once

#include "exporter/config/document.h"
#include "password.h"
#include "pmc/token_bucket.h"
#include "tls.h"

/* Counted, since a connection keeps the certificate that it began with. */
struct pmc_web {
    unsigned references;
    struct pmc_tls *tls; /* or NULL */
    struct pmc_passwords passwords;
    json_t *headers;                  /* to add to each response, or NULL */
    struct pmc_token_rate rate_limit; /* 0 a second is no limit */

    struct pmc_document document;
    json_t *files;  /* the paths that it was read from */
    uint64_t stamp; /* of those files, when they were last looked at */
};

/* A path of NULL asks for nothing. The path is borrowed. */
struct pmc_web *pmc_web_load(const char *path, struct pmc_error *error);
struct pmc_web *pmc_web_hold(struct pmc_web *web);
void pmc_web_release(struct pmc_web *web);

/* Replaces it with what its files now hold. Bad ones change nothing. */
bool pmc_web_reload(struct pmc_web **web, struct pmc_error *error);
/* The same if they have changed, and protect as much as before. The outcome is logged. */
void pmc_web_follow_files(struct pmc_web **web);

/* Counts a request against rate_limit. The bucket is the caller's, to outlive a reload. */
bool pmc_web_allows_request(const struct pmc_web *web, struct pmc_token_bucket *requests);
/* Whether it asks for a password or a client certificate. */
bool pmc_web_is_guarded(const struct pmc_web *web);
