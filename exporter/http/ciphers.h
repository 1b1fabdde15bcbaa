/* Go's names for TLS versions, cipher suites and curves, as a GnuTLS priority string. */
#pragma once

#include <gnutls/gnutls.h>

#include "pmc/error.h"

enum pmc_tls_version { PMC_TLS10, PMC_TLS11, PMC_TLS12, PMC_TLS13 };

/* Each ends with NULL. */
extern const char *const pmc_tls_versions[], *const pmc_cipher_suites[], *const pmc_curves[];

struct pmc_ciphers {
    enum pmc_tls_version min_version, max_version;
    unsigned cipher_suites, curve_preferences; /* a bit for each name; none means all */
    bool prefer_server_cipher_suites;
};

/* `key` is the kind of the certificate's key, which decides among the suites. */
bool pmc_ciphers_priority(const struct pmc_ciphers *ciphers, gnutls_pk_algorithm_t key,
                          gnutls_priority_t *priority, struct pmc_error *error);
