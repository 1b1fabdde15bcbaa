/* The `tls_server_config` section of a web config file. */
#pragma once

#include <gnutls/gnutls.h>

#include "pmc/error.h"

struct pmc_tls;

/* Relative paths start beside the file `anchor`. Each file that is read is added to `files`. */
struct pmc_tls *pmc_tls_new(json_t *section, const char *anchor, json_t *files,
                            struct pmc_error *error);
void pmc_tls_free(struct pmc_tls *tls);

/* Sets up a session before its handshake. The session must end before `tls` does. */
bool pmc_tls_prepare(const struct pmc_tls *tls, gnutls_session_t session);
/* Whether a client needs a certificate. */
bool pmc_tls_demands(const struct pmc_tls *tls);
/* After the handshake: whether the client's certificate, or its lack of one, will do. */
bool pmc_tls_accepts(const struct pmc_tls *tls, gnutls_session_t session);
