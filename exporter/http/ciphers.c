#include "ciphers.h"

#include <string.h>

#include "pmc/log.h"

const char *const pmc_tls_versions[] = {"TLS10", "TLS11", "TLS12", "TLS13", NULL};

/* Those that Go calls secure, or did before 1.22. */
const char *const pmc_cipher_suites[] = {
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
    /* TLS 1.3's, which Go does not let anyone choose among. */
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
    /* Never offered, since they have no forward secrecy. */
    "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_RSA_WITH_AES_256_CBC_SHA",
    NULL,
};
/* In the order of the first five suites, and of the second five. */
static const char *const gnutls_ciphers[] = {
    ":+AES-128-GCM", ":+AES-256-GCM", ":+CHACHA20-POLY1305", ":+AES-128-CBC", ":+AES-256-CBC"};

enum { CIPHERS = PMC_COUNT(gnutls_ciphers), TLS13_CIPHERS = 0x7 };

const char *const pmc_curves[] = {"X25519", "CurveP256", "CurveP384", "CurveP521", NULL};
static const char *const gnutls_groups[] = {":+GROUP-X25519", ":+GROUP-SECP256R1",
                                            ":+GROUP-SECP384R1", ":+GROUP-SECP521R1"};

static char *put_chosen(char *at, const char *const *words, unsigned chosen)
{
    for (int i = 0; chosen >> i; i++)
        if (chosen >> i & 1)
            at = stpcpy(at, words[i]);
    return at;
}

bool pmc_ciphers_priority(const struct pmc_ciphers *ciphers, gnutls_pk_algorithm_t key,
                          gnutls_priority_t *priority, struct pmc_error *error)
{
    bool is_rsa = key == GNUTLS_PK_RSA || key == GNUTLS_PK_RSA_PSS;
    bool tls12 = ciphers->min_version <= PMC_TLS12, tls13 = ciphers->max_version == PMC_TLS13;
    unsigned chosen = ciphers->cipher_suites >> (is_rsa ? CIPHERS : 0) & ((1U << CIPHERS) - 1);
    /* Like Go, sign with a key whose certificate does not list digitalSignature. */
    char text[512], *at = stpcpy(text, "NORMAL:-RSA:-VERS-ALL:%DEBUG_ALLOW_KEY_USAGE_VIOLATIONS");

    if (ciphers->cipher_suites && !chosen && !tls13)
        return pmc_fail_field(error, "cipher_suites", "none of these suits the certificate's key",
                              is_rsa ? "add a TLS_ECDHE_RSA_ suite"
                                     : "add a TLS_ECDHE_ECDSA_ suite");
    if (ciphers->cipher_suites && !chosen)
        tls12 = false;
    /* GnuTLS has one list for both versions, so TLS 1.3 may use only what 1.2 may. */
    if (ciphers->cipher_suites && tls12) {
        at = stpcpy(at, ":-KX-ALL:+ECDHE-ECDSA:+ECDHE-RSA:-CIPHER-ALL");
        at = put_chosen(at, gnutls_ciphers, chosen);
        if (tls13 && !(chosen & TLS13_CIPHERS)) {
            pmc_log(PMC_WARN, "web config: cipher_suites has only CBC, so TLS 1.3 is not served");
            tls13 = false;
        }
    }
    if (ciphers->curve_preferences)
        at = put_chosen(stpcpy(at, ":-GROUP-ALL"), gnutls_groups, ciphers->curve_preferences);
    if (tls13)
        at = stpcpy(at, ":+VERS-TLS1.3");
    if (tls12)
        at = stpcpy(at, ":+VERS-TLS1.2");
    if (ciphers->prefer_server_cipher_suites)
        stpcpy(at, ":%SERVER_PRECEDENCE");
    return gnutls_priority_init(priority, text, NULL) == 0 ||
           pmc_fail_field(error, "min_version",
                          "the system's GnuTLS policy allows none of these versions and ciphers",
                          "allow TLS13");
}
