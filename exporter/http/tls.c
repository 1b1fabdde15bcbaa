#include "tls.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ciphers.h"
#include "pmc/file.h"
#include "pmc/log.h"
#include "pmc/spec.h"

enum { PEM_LIMIT = 1 << 20 };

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

struct pmc_tls {
    const char *cert, *cert_file, *key, *key_file, *client_ca, *client_ca_file;
    int client_auth_type;
    struct pmc_ciphers ciphers;
    json_t *client_allowed_sans;
    json_t *filled; /* what the members above borrow from */

    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t priority;
};

#define FIELD(member, kind) PMC_FIELD(struct pmc_tls, member, kind)
#define CIPHER_FIELD(member, kind)                                                                 \
    .name = #member, .type = PMC_FIELD_##kind, .offset = offsetof(struct pmc_tls, ciphers.member)

static const struct pmc_field fields[] = {
    {FIELD(cert, TEXT), .max = PEM_LIMIT},
    {FIELD(cert_file, TEXT)},
    {FIELD(key, TEXT), .max = PEM_LIMIT},
    {FIELD(key_file, TEXT)},
    {FIELD(client_ca, TEXT), .max = PEM_LIMIT},
    {FIELD(client_ca_file, TEXT)},
    {FIELD(client_auth_type, CHOICE), .choices = client_auth_names},
    {FIELD(client_allowed_sans, TEXTS), .max = 4096},
    {CIPHER_FIELD(min_version, CHOICE), .choices = pmc_tls_versions, .fallback = "\"TLS12\""},
    {CIPHER_FIELD(max_version, CHOICE), .choices = pmc_tls_versions, .fallback = "\"TLS13\""},
    {CIPHER_FIELD(prefer_server_cipher_suites, BOOL), .fallback = "true"},
    {CIPHER_FIELD(cipher_suites, CHOICES), .choices = pmc_cipher_suites},
    {CIPHER_FIELD(curve_preferences, CHOICES), .choices = pmc_curves},
    {0},
};

/* To Go an empty text or list is no value, except that an empty list of names allows no client. */
static bool is_no_value(const char *name, json_t *value)
{
    if (json_is_array(value))
        return json_array_size(value) == 0 && strcasecmp(name, "client_allowed_sans") != 0;
    return json_is_string(value) && json_string_length(value) == 0;
}

static void drop_empty_values(json_t *section)
{
    const char *name;
    json_t *value;
    void *next;

    json_object_foreach_safe(section, next, name, value)
        if (is_no_value(name, value))
            json_object_del(section, name);
}

static bool has_authority(const struct pmc_tls *tls)
{
    return tls->client_ca || tls->client_ca_file;
}

static bool check(const struct pmc_tls *tls, struct pmc_error *error)
{
    const struct client_auth *auth = &client_auths[tls->client_auth_type];
    bool restricts = has_authority(tls) || tls->client_allowed_sans;

    if (!tls->cert && !tls->cert_file)
        return pmc_fail_field(error, "cert_file", "this field is required", "name the certificate");
    if (!tls->key && !tls->key_file)
        return pmc_fail_field(error, "key_file", "this field is required", "name the private key");
    if (tls->ciphers.max_version < PMC_MAX(tls->ciphers.min_version, PMC_TLS12))
        return pmc_fail_field(error, "max_version", "this is below min_version, or below TLS12",
                              "raise it");
    if (restricts && !auth->asks)
        return pmc_fail_field(error, "client_auth_type",
                              "clients are restricted, but this type verifies none",
                              "use RequireAndVerifyClientCert");
    if (restricts && !auth->verifies)
        pmc_log(PMC_WARN,
                "web config: this client_auth_type accepts a certificate whoever signed it");
    if (auth->verifies && !has_authority(tls))
        pmc_log(PMC_WARN, "web config: with no client_ca_file, any authority that this system "
                          "trusts can sign a client's certificate");
    if (tls->ciphers.min_version < PMC_TLS12)
        pmc_log(PMC_WARN, "web config: min_version is raised to TLS12");
    return true;
}

/* A new copy of PEM text that is given in a file, or else in place. */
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
    /*
     * Every distribution has this folder, while GnuTLS knows only the bundle of the one that built
     * it. Should it be empty, no client is verified.
     */
    if (!authority->data && client_auths[tls->client_auth_type].verifies)
        gnutls_certificate_set_x509_trust_dir(tls->credentials, "/etc/ssl/certs",
                                              GNUTLS_X509_FMT_PEM);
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
    gnutls_x509_privkey_t key;
    int algorithm;

    if (gnutls_certificate_get_x509_key(tls->credentials, 0, &key) != 0)
        return pmc_fail_memory(error);
    algorithm = gnutls_x509_privkey_get_pk_algorithm(key);
    gnutls_x509_privkey_deinit(key);
    return pmc_ciphers_priority(&tls->ciphers, algorithm, &tls->priority, error);
}

/* Runs both ends of a handshake in turn. Returns 0, or GnuTLS's reason for the first failure. */
static int shake_hands(gnutls_session_t ends[2])
{
    enum { MOST_FLIGHTS = 64 };
    int status[2] = {GNUTLS_E_AGAIN, GNUTLS_E_AGAIN}, pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0)
        return GNUTLS_E_PUSH_ERROR;
    for (int flight = 0; flight < MOST_FLIGHTS; flight++) {
        int end = flight % 2;

        gnutls_transport_set_int(ends[end], pair[end]);
        if (status[end] != 0)
            status[end] = gnutls_handshake(ends[end]);
        if (gnutls_error_is_fatal(status[end]))
            break;
    }
    close(pair[0]);
    close(pair[1]);
    return gnutls_error_is_fatal(status[0]) ? status[0] : status[1];
}

/* Some certificates and keys load, and then fail every handshake. */
static bool try_handshake(const struct pmc_tls *tls, struct pmc_error *error)
{
    static const char lenient[] = "NORMAL:%COMPAT"; /* about key usage, as Go's clients are */
    gnutls_certificate_credentials_t none = NULL;
    gnutls_session_t ends[2] = {0};
    int status = GNUTLS_E_MEMORY_ERROR;

    if (gnutls_init(&ends[0], GNUTLS_CLIENT | GNUTLS_NONBLOCK) == 0 &&
        gnutls_init(&ends[1], GNUTLS_SERVER | GNUTLS_NONBLOCK) == 0 &&
        gnutls_certificate_allocate_credentials(&none) == 0 &&
        gnutls_credentials_set(ends[0], GNUTLS_CRD_CERTIFICATE, none) == 0 &&
        gnutls_priority_set_direct(ends[0], lenient, NULL) == 0 && pmc_tls_prepare(tls, ends[1]))
        status = shake_hands(ends);
    gnutls_deinit(ends[0]);
    gnutls_deinit(ends[1]);
    if (none)
        gnutls_certificate_free_credentials(none);
    if (status == 0)
        return true;
    pmc_error_set(error, PMC_INVALID,
                  "use an RSA, ECDSA or Ed25519 key that cipher_suites and curve_preferences allow",
                  "a trial handshake with this certificate failed: %s", gnutls_strerror(status));
    return pmc_fail_within(error, "cert_file");
}

struct pmc_tls *pmc_tls_new(json_t *section, const char *anchor, json_t *files,
                            struct pmc_error *error)
{
    struct pmc_tls *tls = calloc(1, sizeof *tls);

    if (!tls) {
        pmc_fail_memory(error);
        return NULL;
    }
    drop_empty_values(section);
    tls->filled = pmc_spec_parse(fields, section, tls, error);
    if (!tls->filled || !check(tls, error) || !load_credentials(tls, anchor, files, error) ||
        !set_priority(tls, error) || !try_handshake(tls, error)) {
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
    /* The system's authorities are too many to list to each client. */
    gnutls_certificate_send_x509_rdn_sequence(session, !has_authority(tls));
    return gnutls_priority_set(session, tls->priority) == 0 &&
           gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) == 0;
}

unsigned pmc_tls_client_checks(const struct pmc_tls *tls)
{
    const struct client_auth *auth;

    if (!tls)
        return 0;
    auth = &client_auths[tls->client_auth_type];
    return (auth->demands ? PMC_CLIENT_REQUIRED : 0) | (auth->verifies ? PMC_CLIENT_VERIFIED : 0) |
           (auth->verifies && has_authority(tls) ? PMC_CLIENT_OWN_AUTHORITY : 0) |
           (tls->client_allowed_sans ? PMC_CLIENT_NAMED : 0);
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

enum pmc_certificate pmc_tls_judge_client(const struct pmc_tls *tls, gnutls_session_t session)
{
    const struct client_auth *auth = &client_auths[tls->client_auth_type];
    gnutls_typed_vdata_st purpose = {.type = GNUTLS_DT_KEY_PURPOSE_OID,
                                     .data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
    unsigned count = 0, faults;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);

    if (!chain || count == 0)
        return auth->demands ? PMC_CERTIFICATE_REFUSED : PMC_CERTIFICATE_ACCEPTED;
    if (auth->verifies &&
        (gnutls_certificate_verify_peers(session, &purpose, 1, &faults) != 0 || faults != 0))
        return PMC_CERTIFICATE_REFUSED;
    if (tls->client_allowed_sans && !has_allowed_name(tls->client_allowed_sans, chain))
        return PMC_CERTIFICATE_REFUSED;
    return auth->verifies ? PMC_CERTIFICATE_VERIFIED : PMC_CERTIFICATE_ACCEPTED;
}
