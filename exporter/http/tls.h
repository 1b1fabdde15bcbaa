/* The `tls_server_config` section of a web config file. */
#pragma once

#include <gnutls/gnutls.h>

#include "pmc/error.h"

struct pmc_tls;

/* What a client's certificate is held to. */
enum pmc_client_check {
    PMC_CLIENT_REQUIRED = 1,
    PMC_CLIENT_VERIFIED = 2,
    PMC_CLIENT_OWN_AUTHORITY = 4, /* and not any that the system trusts */
    PMC_CLIENT_NAMED = 8,
};

/* What came of a client's certificate, or of its lack of one. */
enum pmc_certificate {
    PMC_CERTIFICATE_REFUSED,
    PMC_CERTIFICATE_ACCEPTED, /* the config asks for no more, but it proves nothing */
    PMC_CERTIFICATE_VERIFIED,
};

/* Relative paths start beside the file `anchor`. Each file that is read is added to `files`. */
struct pmc_tls *pmc_tls_new(json_t *section, const char *anchor, json_t *files,
                            struct pmc_error *error);
void pmc_tls_free(struct pmc_tls *tls);

/* Sets up a session before its handshake. The session must end before `tls` does. */
bool pmc_tls_prepare(const struct pmc_tls *tls, gnutls_session_t session);
/* A set of pmc_client_check; none for a `tls` of NULL. */
unsigned pmc_tls_client_checks(const struct pmc_tls *tls);
/* After the handshake. */
enum pmc_certificate pmc_tls_judge_client(const struct pmc_tls *tls, gnutls_session_t session);
