#include "endpoint.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter/common/paths.h"
#include "pmc/file.h"

enum { SECRET_LIMIT = 16384 };

#define DAEMON_PORT  "10762"
#define GATEWAY_PORT "9091"

static const char *credential(const struct pmc_invocation *invocation, bool of_gateway,
                              const char *name)
{
    char key[32];

    snprintf(key, sizeof key, "%s%s", of_gateway ? "gateway-" : "", name);
    return pmc_setting_text(invocation, key);
}

/* From a file or the environment, never from the command line, which every user can read. */
static bool load_secret(char **secret, const char *path, const char *variable,
                        struct pmc_error *error)
{
    const char *inherited = getenv(variable), *start;
    size_t length = 0;

    if (!path && !(inherited && *inherited))
        return true;
    *secret = path ? pmc_file_load(path, SECRET_LIMIT, &length, error) : strdup(inherited);
    if (!*secret)
        return path ? false : pmc_fail_memory(error);
    if (path && strlen(*secret) != length)
        return pmc_fail(error, PMC_INVALID, "save it as UTF-8", "%s is not plain text", path);

    start = *secret + pmc_byte_order_mark(*secret);
    start += strspn(start, " \t\r\n");
    length = strlen(start);
    while (length && strchr(" \t\r\n", start[length - 1]))
        length--;
    memmove(*secret, start, length);
    (*secret)[length] = '\0';
    return (length && !strpbrk(*secret, "\r\n")) ||
           pmc_fail(error, PMC_INVALID, "put the secret alone on one line", "%s holds %s",
                    path ? path : variable, length ? "several lines" : "nothing");
}

bool pmc_credentials_load(struct pmc_credentials *credentials,
                          const struct pmc_invocation *invocation, bool of_gateway,
                          struct pmc_error *error)
{
    const char *password_file = credential(invocation, of_gateway, "password-file");

    *credentials = (struct pmc_credentials){
        .user = credential(invocation, of_gateway, "user"),
        .ca_file = credential(invocation, of_gateway, "ca-file"),
        .cert_file = credential(invocation, of_gateway, "cert-file"),
        .key_file = credential(invocation, of_gateway, "key-file"),
    };
    if (!load_secret(&credentials->token, credential(invocation, of_gateway, "token-file"),
                     of_gateway ? "PMC_GATEWAY_TOKEN" : "PMC_TOKEN", error) ||
        !load_secret(&credentials->password, password_file,
                     of_gateway ? "PMC_GATEWAY_PASSWORD" : "PMC_PASSWORD", error))
        return false;
    if ((credentials->user != NULL) == (credentials->password != NULL))
        return true;
    return pmc_fail(error, PMC_INVALID,
                    of_gateway ? "give --gateway-user with --gateway-password-file"
                               : "give --user with --password-file or PMC_PASSWORD",
                    "basic authentication lacks its %s", credentials->user ? "password" : "user");
}

void pmc_credentials_free(struct pmc_credentials *credentials)
{
    free(credentials->token);
    free(credentials->password);
}

/* The user's own daemon if there is one, else the system's. Anyone can plant a socket in /tmp. */
static const char *find_socket(char path[PATH_MAX])
{
    struct stat status;

    pmc_default_socket(path, PATH_MAX, geteuid());
    if (lstat(path, &status) || status.st_uid != geteuid())
        pmc_default_socket(path, PATH_MAX, 0);
    return path;
}

bool pmc_endpoint_at_socket(struct pmc_endpoint *server, const char *path_or_null,
                            struct pmc_error *error)
{
    server->is_socket = server->is_local = true;
    server->name = strdup(path_or_null ? path_or_null : find_socket((char[PATH_MAX]){0}));
    server->url = strdup("http://localhost");
    return (server->name && server->url) || pmc_fail_memory(error);
}

static bool has_part(CURLU *url, CURLUPart part, const char *wanted)
{
    char *text = NULL;
    bool has = !curl_url_get(url, part, &text, 0) && (!wanted || !strcasecmp(text, wanted));

    curl_free(text);
    return has;
}

static bool is_loopback(CURLU *url)
{
    char *host = NULL;
    struct in_addr address;
    bool in_127 = !curl_url_get(url, CURLUPART_HOST, &host, 0) &&
                  inet_pton(AF_INET, host, &address) == 1 &&
                  ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;

    curl_free(host);
    return in_127 || has_part(url, CURLUPART_HOST, "localhost") ||
           has_part(url, CURLUPART_HOST, "[::1]");
}

static bool complete_url(struct pmc_endpoint *server, CURLU *url, struct pmc_error *error)
{
    const struct pmc_credentials *credentials = server->credentials;
    bool has_scheme = strstr(server->name, "://");
    const char *hint = "write HOST, HOST:PORT or https://HOST:PORT";

    /* The address is not repeated here: it may hold a password. */
    if (strchr(server->name, '@'))
        return pmc_fail(error, PMC_INVALID, "give a user and a password file by their options",
                        "an address must not hold a user or a password");
    if (curl_url_set(url, CURLUPART_URL, server->name, CURLU_DEFAULT_SCHEME) ||
        !(has_part(url, CURLUPART_SCHEME, "http") || has_part(url, CURLUPART_SCHEME, "https")) ||
        strpbrk(server->name, "?#"))
        return pmc_fail(error, PMC_INVALID, hint, "\"%s\" is not an address", server->name);
    if (!has_scheme && !credentials->ca_file && !credentials->cert_file)
        curl_url_set(url, CURLUPART_SCHEME, "http", 0);
    /* A gateway's URL is taken at its word: it often stands behind a proxy on port 443. */
    if (!has_part(url, CURLUPART_PORT, NULL) && !(server->is_gateway && has_scheme))
        curl_url_set(url, CURLUPART_PORT, server->is_gateway ? GATEWAY_PORT : DAEMON_PORT, 0);

    server->is_local = is_loopback(url);
    if ((credentials->token || credentials->password) && !server->is_local &&
        !has_part(url, CURLUPART_SCHEME, "https"))
        return pmc_fail(error, PMC_INVALID, "put https:// before the address",
                        "a %s is not sent to %s over plain HTTP",
                        credentials->token ? "token" : "password", server->name);
    return true;
}

static char *without_last_slash(const char *url)
{
    size_t length = strlen(url);

    return strndup(url, url[length - 1] == '/' ? length - 1 : length);
}

bool pmc_endpoint_at_address(struct pmc_endpoint *server, const char *address,
                             struct pmc_error *error)
{
    CURLU *url = curl_url();
    char *text = NULL;
    bool valid = (url && (server->name = strdup(address))) ? complete_url(server, url, error)
                                                           : pmc_fail_memory(error);

    if (valid && !curl_url_get(url, CURLUPART_URL, &text, 0))
        server->url = without_last_slash(text);
    curl_free(text);
    curl_url_cleanup(url);
    return valid && (server->url || pmc_fail_memory(error));
}

void pmc_endpoint_free(struct pmc_endpoint *server)
{
    free(server->name);
    free(server->url);
}
