#include "tls.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/file.h"
#include "pmc/log.h"
#include "pmc/spec.h"

enum { PEM_LIMIT = 1 << 20 };
enum version { TLS10, TLS11, TLS12, TLS13 };

/* In the order of `client_auth_names`. */
static const struct client_auth {
    bool asks, demands, verifies;
} client_auths[] = {
    {false, false, false}, {true, false, false}, {true, true, false},
    {true, true, false},   {true, false, true},  {true, true, true},
};
static const char *const client_auth_names[] = {
    "NoClientCert",
    "RequestClientCert",
    "RequireAnyClientCert",
    "RequireClientCert",
    "VerifyClientCertIfGiven",
    "RequireAndVerifyClientCert",
    NULL,
};
static const char *const versions[] = {"TLS10", "TLS11", "TLS12", "TLS13", NULL};

struct pmc_tls {
    const char *cert, *cert_file, *key, *key_file, *client_ca, *client_ca_file;
    int client_auth_type;
    enum version min_version, max_version;
    bool prefer_server_cipher_suites;
    json_t *client_allowed_sans, *cipher_suites, *curve_preferences;
    json_t *filled; /* what the members above borrow from */

    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t priority;
};

#define FIELD(member, kind) PMC_FIELD(struct pmc_tls, member, kind)

static const struct pmc_field fields[] = {
    {FIELD(cert, TEXT), .max = PEM_LIMIT, .rivalry = 1},
    {FIELD(cert_file, TEXT), .rivalry = 1},
    {FIELD(key, TEXT), .max = PEM_LIMIT, .rivalry = 2},
    {FIELD(key_file, TEXT), .rivalry = 2},
    {FIELD(client_ca, TEXT), .max = PEM_LIMIT, .rivalry = 3},
    {FIELD(client_ca_file, TEXT), .rivalry = 3},
    {FIELD(client_auth_type, CHOICE), .choices = client_auth_names},
    {FIELD(client_allowed_sans, TEXTS), .max = 4096},
    {FIELD(min_version, CHOICE), .choices = versions, .fallback = "\"TLS12\""},
    {FIELD(max_version, CHOICE), .choices = versions, .fallback = "\"TLS13\""},
    {FIELD(prefer_server_cipher_suites, BOOL), .fallback = "true"},
    {FIELD(cipher_suites, TEXTS), .max = 256},
    {FIELD(curve_preferences, TEXTS), .max = 256},
    {0},
};

static bool check(const struct pmc_tls *tls, struct pmc_error *error)
{
    static const char unheeded[] = "this list is not supported, and ignoring it would allow more";
    bool verifies = client_auths[tls->client_auth_type].verifies;

    if (!tls->cert && !tls->cert_file)
        return pmc_fail_field(error, "cert_file", "this field is required", "name the certificate");
    if (!tls->key && !tls->key_file)
        return pmc_fail_field(error, "key_file", "this field is required", "name the private key");
    if (json_array_size(tls->cipher_suites))
        return pmc_fail_field(error, "cipher_suites", unheeded,
                              "remove it; min_version: TLS13 is stricter");
    if (json_array_size(tls->curve_preferences))
        return pmc_fail_field(error, "curve_preferences", unheeded, "remove it");
    if (tls->max_version < PMC_MAX(tls->min_version, TLS12))
        return pmc_fail_field(error, "max_version", "this is below min_version, or below TLS12",
                              "raise it");
    if (verifies && !tls->client_ca && !tls->client_ca_file)
        return pmc_fail_field(error, "client_ca_file", "this field is required to verify clients",
                              "name the authority that signs their certificates");
    if (!verifies && (tls->client_ca || tls->client_ca_file || tls->client_allowed_sans))
        return pmc_fail_field(error, "client_auth_type",
                              "clients are restricted, but this type verifies none",
                              "use RequireAndVerifyClientCert");
    if (tls->min_version < TLS12)
        pmc_log(PMC_WARN, "web config: min_version is raised to TLS12");
    return true;
}

/* A new copy of PEM text that is given in place, or in a file. */
static bool load_pem(const char *text, const char *file, const char *anchor, json_t *files,
                     gnutls_datum_t *pem, struct pmc_error *error)
{
    char *path = file ? pmc_path_beside(anchor, file) : NULL;
    size_t length = text ? strlen(text) : 0;

    pmc_fail_memory(error);
    if (path) {
        json_array_append_new(files, json_string_nocheck(path));
        pem->data = (unsigned char *)pmc_file_load(path, PEM_LIMIT, &length, error);
    } else if (text) {
        pem->data = (unsigned char *)strdup(text);
    }
    pem->size = length;
    free(path);
    return pem->data || (!text && !file);
}

static bool use_pems(struct pmc_tls *tls, const gnutls_datum_t *cert, const gnutls_datum_t *key,
                     const gnutls_datum_t *authority, struct pmc_error *error)
{
    int status = gnutls_certificate_allocate_credentials(&tls->credentials);

    if (status == 0)
        status =
            gnutls_certificate_set_x509_key_mem(tls->credentials, cert, key, GNUTLS_X509_FMT_PEM);
    if (status < 0)
        return pmc_fail_field(error, "cert_file", gnutls_strerror(status),
                              "give a PEM certificate and the unencrypted key that belongs to it");
    if (authority->data && gnutls_certificate_set_x509_trust_mem(tls->credentials, authority,
                                                                 GNUTLS_X509_FMT_PEM) <= 0)
        return pmc_fail_field(error, "client_ca_file", "it holds no certificate",
                              "give a PEM certificate");
    return true;
}

static bool load_credentials(struct pmc_tls *tls, const char *anchor, json_t *files,
                             struct pmc_error *error)
{
    gnutls_datum_t cert = {0}, key = {0}, authority = {0};
    bool done = (load_pem(tls->cert, tls->cert_file, anchor, files, &cert, error) ||
                 pmc_fail_within(error, "cert_file")) &&
                (load_pem(tls->key, tls->key_file, anchor, files, &key, error) ||
                 pmc_fail_within(error, "key_file")) &&
                (load_pem(tls->client_ca, tls->client_ca_file, anchor, files, &authority, error) ||
                 pmc_fail_within(error, "client_ca_file")) &&
                use_pems(tls, &cert, &key, &authority, error);

    if (key.data)
        explicit_bzero(key.data, key.size);
    free(cert.data);
    free(key.data);
    free(authority.data);
    return done;
}

static bool set_priority(struct pmc_tls *tls, struct pmc_error *error)
{
    char priority[128];

    /* Less key exchange by RSA, which has no forward secrecy. */
    snprintf(priority, sizeof priority, "NORMAL:-RSA:-VERS-ALL%s%s%s",
             tls->max_version == TLS13 ? ":+VERS-TLS1.3" : "",
             tls->min_version <= TLS12 ? ":+VERS-TLS1.2" : "",
             tls->prefer_server_cipher_suites ? ":%SERVER_PRECEDENCE" : "");
    return gnutls_priority_init(&tls->priority, priority, NULL) == 0 ||
           pmc_fail_field(error, "min_version",
                          "the system's GnuTLS policy allows none of these versions",
                          "allow TLS13");
}

struct pmc_tls *pmc_tls_new(json_t *section, const char *anchor, json_t *files,
                            struct pmc_error *error)
{
    struct pmc_tls *tls = calloc(1, sizeof *tls);

    if (!tls) {
        pmc_fail_memory(error);
        return NULL;
    }
    tls->filled = pmc_spec_parse(fields, section, tls, error);
    if (!tls->filled || !check(tls, error) || !load_credentials(tls, anchor, files, error) ||
        !set_priority(tls, error)) {
        pmc_tls_free(tls);
        return NULL;
    }
    return tls;
}

void pmc_tls_free(struct pmc_tls *tls)
{
    if (!tls)
        return;
    if (tls->credentials)
        gnutls_certificate_free_credentials(tls->credentials);
    if (tls->priority)
        gnutls_priority_deinit(tls->priority);
    json_decref(tls->filled);
    free(tls);
}

bool pmc_tls_prepare(const struct pmc_tls *tls, gnutls_session_t session)
{
    /* Asked for and never required here, so that probes get through without one. */
    if (client_auths[tls->client_auth_type].asks)
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUEST);
    return gnutls_priority_set(session, tls->priority) == 0 &&
           gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) == 0;
}

bool pmc_tls_demands(const struct pmc_tls *tls)
{
    return client_auths[tls->client_auth_type].demands;
}

static bool is_allowed(json_t *allowed, int type, const char *name, size_t length)
{
    char address[INET6_ADDRSTRLEN];
    json_t *candidate;
    size_t i;

    if (type == GNUTLS_SAN_IPADDRESS && (length == 4 || length == 16)) {
        name = inet_ntop(length == 4 ? AF_INET : AF_INET6, name, address, sizeof address);
        length = strlen(address);
    } else if (type != GNUTLS_SAN_DNSNAME && type != GNUTLS_SAN_RFC822NAME &&
               type != GNUTLS_SAN_URI) {
        return false;
    }
    json_array_foreach(allowed, i, candidate)
        if (json_string_length(candidate) == length &&
            memcmp(json_string_value(candidate), name, length) == 0)
            return true;
    return false;
}

static bool has_allowed_name(json_t *allowed, const gnutls_datum_t *der)
{
    gnutls_x509_crt_t certificate;
    bool found = false;
    int type;

    if (gnutls_x509_crt_init(&certificate) != 0)
        return false;
    type = gnutls_x509_crt_import(certificate, der, GNUTLS_X509_FMT_DER);
    for (unsigned i = 0; !found && (type >= 0 || type == GNUTLS_E_SHORT_MEMORY_BUFFER); i++) {
        char name[PMC_TEXT_LIMIT + 1];
        size_t length = sizeof name;

        type = gnutls_x509_crt_get_subject_alt_name(certificate, i, name, &length, NULL);
        found = is_allowed(allowed, type, name, length);
    }
    gnutls_x509_crt_deinit(certificate);
    return found;
}

bool pmc_tls_accepts(const struct pmc_tls *tls, gnutls_session_t session)
{
    const struct client_auth *auth = &client_auths[tls->client_auth_type];
    gnutls_typed_vdata_st purpose = {.type = GNUTLS_DT_KEY_PURPOSE_OID,
                                     .data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
    unsigned count = 0, faults;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);

    if (!chain || count == 0)
        return !auth->demands;
    if (!auth->verifies)
        return true;
    return gnutls_certificate_verify_peers(session, &purpose, 1, &faults) == 0 && faults == 0 &&
           (!tls->client_allowed_sans || has_allowed_name(tls->client_allowed_sans, chain));
}
