/* The web config file of Prometheus's exporter-toolkit. */
#pragma once

#include "exporter/config/document.h"
#include "password.h"
#include "peer.h"
#include "tls.h"

/* Counted, since a connection keeps the certificate that it began with. */
struct pmc_web {
    unsigned references;
    struct pmc_tls *tls; /* or NULL */
    struct pmc_passwords passwords;
    struct pmc_peer guessers; /* everyone whose password is not yet cached */
    json_t *headers;          /* to add to each response, or NULL */

    struct pmc_document document;
    json_t *files;  /* the paths that it was read from */
    uint64_t stamp; /* of those files, when they were last looked at */
};

/* A path of NULL asks for nothing. The path is borrowed. */
struct pmc_web *pmc_web_load(const char *path, struct pmc_error *error);
struct pmc_web *pmc_web_hold(struct pmc_web *web);
void pmc_web_release(struct pmc_web *web);

/* Whether any of its files has changed since this was last asked. */
bool pmc_web_changed(struct pmc_web *web);
/* Whether it asks for a password or a client certificate. */
bool pmc_web_is_guarded(const struct pmc_web *web);
