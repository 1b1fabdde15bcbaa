#include "web.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "pmc/log.h"
#include "pmc/spec.h"

struct sections {
    json_t *tls_server_config, *http_server_config, *basic_auth_users, *rate_limit;
};

struct http_section {
    bool http2;
    json_t *headers;
};

static const struct pmc_field section_fields[] = {
    {PMC_FIELD(struct sections, tls_server_config, OBJECT)},
    {PMC_FIELD(struct sections, http_server_config, OBJECT)},
    {PMC_FIELD(struct sections, basic_auth_users, OBJECT)},
    {PMC_FIELD(struct sections, rate_limit, OBJECT)},
    {0},
};

static const struct pmc_field http_fields[] = {
    {PMC_FIELD(struct http_section, http2, BOOL)},
    {PMC_FIELD(struct http_section, headers, OBJECT)},
    {0},
};

/* The headers that the toolkit lets a user set. Each value lands in the same unused place. */
static const struct pmc_field header_fields[] = {
    {.name = "Content-Security-Policy", .type = PMC_FIELD_TEXT},
    {.name = "Strict-Transport-Security", .type = PMC_FIELD_TEXT},
    {.name = "X-Content-Type-Options", .type = PMC_FIELD_TEXT},
    {.name = "X-Frame-Options", .type = PMC_FIELD_TEXT},
    {.name = "X-XSS-Protection", .type = PMC_FIELD_TEXT},
    {0},
};

static bool parse_http(struct pmc_web *web, json_t *section, struct pmc_error *error)
{
    struct http_section http = {0};
    const char *name;
    json_t *value;

    if (!pmc_spec_take(http_fields, section, &http, error))
        return false;
    if (http.http2)
        pmc_log(PMC_WARN, "web config: http2 is not supported, so HTTP/1.1 is served");
    web->headers = pmc_spec_parse(header_fields, http.headers, &name, error);
    json_object_foreach(web->headers, name, value) {
        if (strpbrk(json_string_value(value), "\r\n")) {
            pmc_error_set(error, PMC_INVALID, "write it on one line", "the value has a line break");
            return pmc_fail_within(error, "headers.%s", name);
        }
    }
    return web->headers || pmc_fail_within(error, "headers");
}

static bool parse(struct pmc_web *web, struct pmc_error *error)
{
    struct sections file = {0};

    if (!pmc_spec_take(section_fields, web->document.root, &file, error))
        return false;
    if (json_object_size(file.rate_limit))
        return pmc_fail_field(error, "rate_limit",
                              "this is not supported, and ignoring it would allow more",
                              "remove it, and set limits.scrapes_per_second instead");
    if (!parse_http(web, file.http_server_config, error))
        return pmc_fail_within(error, "http_server_config");
    if (!pmc_passwords_load(&web->passwords, file.basic_auth_users, error))
        return pmc_fail_within(error, "basic_auth_users");
    if (json_object_size(file.tls_server_config) &&
        !(web->tls = pmc_tls_new(file.tls_server_config, web->document.path, web->files, error)))
        return pmc_fail_within(error, "tls_server_config");
    return true;
}

struct pmc_web *pmc_web_load(const char *path, struct pmc_error *error)
{
    struct pmc_web *web = calloc(1, sizeof *web);

    if (!web) {
        pmc_fail_memory(error);
        return NULL;
    }
    web->references = 1;
    web->guessers = (struct pmc_peer){.name = "those who try passwords"};
    if (!path)
        return web;

    web->files = json_pack("[o]", json_string_nocheck(path));
    if (!pmc_document_load(&web->document, path, error) ||
        !(parse(web, error) || pmc_document_locate(&web->document, error))) {
        error->kind = PMC_INVALID;
        pmc_web_release(web);
        return NULL;
    }
    pmc_web_changed(web);
    return web;
}

struct pmc_web *pmc_web_hold(struct pmc_web *web)
{
    web->references++;
    return web;
}

void pmc_web_release(struct pmc_web *web)
{
    if (!web || --web->references > 0)
        return;
    pmc_tls_free(web->tls);
    pmc_passwords_release(&web->passwords);
    json_decref(web->headers);
    json_decref(web->files);
    pmc_document_release(&web->document);
    free(web);
}

bool pmc_web_changed(struct pmc_web *web)
{
    uint64_t before = web->stamp;
    json_t *path;
    size_t i;

    web->stamp = 0;
    json_array_foreach(web->files, i, path) {
        struct stat status = {0};

        stat(json_string_value(path), &status);
        web->stamp = web->stamp * 1000003 + (uint64_t)status.st_ctim.tv_sec * 1000000000 +
                     status.st_ctim.tv_nsec + status.st_ino + status.st_size;
    }
    return web->stamp != before;
}

bool pmc_web_is_guarded(const struct pmc_web *web)
{
    return web->passwords.count > 0 || (web->tls && pmc_tls_demands(web->tls));
}
