#include "web.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "pmc/duration.h"
#include "pmc/log.h"
#include "pmc/spec.h"

#define LONGEST_INTERVAL (24 * 60 * PMC_MINUTE)

struct sections {
    json_t *tls_server_config, *http_server_config, *basic_auth_users, *rate_limit;
};

struct http_section {
    bool http2;
    json_t *headers;
};

struct rate_section {
    const char *interval;
    int64_t burst;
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

static const struct pmc_field rate_fields[] = {
    {PMC_FIELD(struct rate_section, interval, TEXT)},
    {PMC_FIELD(struct rate_section, burst, INTEGER), .max = INT32_MAX},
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

/* Go's notation, such as 1m30s, 1.5s or 500us. A bare number is nanoseconds. */
static bool parse_go_duration(const char *text, int64_t *duration)
{
    static const struct {
        const char *name;
        double length;
    } units[] = {{"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},
                 {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"", 1}};
    double sum = 0;

    while (*text) {
        char *end;
        double number = strtod(text, &end);
        size_t unit = 0;

        if (end == text || !(number >= 0))
            return false;
        while (strncmp(end, units[unit].name, strlen(units[unit].name)) != 0)
            unit++;
        sum += number * units[unit].length;
        text = end + strlen(units[unit].name);
    }
    *duration = (int64_t)PMC_MIN(sum, (double)LONGEST_INTERVAL + 1);
    return *duration <= LONGEST_INTERVAL;
}

static bool parse_rate_limit(struct pmc_web *web, json_t *section, struct pmc_error *error)
{
    struct rate_section rate = {.interval = "0"};
    json_t *filled = pmc_spec_parse(rate_fields, section, &rate, error);
    int64_t interval;

    if (!filled)
        return false;
    bool valid = parse_go_duration(rate.interval, &interval);
    json_decref(filled);
    if (!valid)
        return pmc_fail_field(error, "interval", "this is not a duration of up to 24h",
                              "write it as 100ms or 1.5s");
    if (interval == 0)
        return true;
    web->rate_limit.per_second = (double)PMC_SECOND / (double)interval;
    web->rate_limit.burst = (double)rate.burst;
    if (rate.burst == 0)
        pmc_log(PMC_WARN, "web config: a rate_limit with no burst refuses every request over TCP");
    return true;
}

static bool parse(struct pmc_web *web, struct pmc_error *error)
{
    struct sections file = {0};

    if (!pmc_spec_take(section_fields, web->document.root, &file, error))
        return false;
    if (!parse_rate_limit(web, file.rate_limit, error))
        return pmc_fail_within(error, "rate_limit");
    if (!parse_http(web, file.http_server_config, error))
        return pmc_fail_within(error, "http_server_config");
    if (!pmc_passwords_load(&web->passwords, file.basic_auth_users, error))
        return pmc_fail_within(error, "basic_auth_users");
    if (json_object_size(file.tls_server_config) &&
        !(web->tls = pmc_tls_new(file.tls_server_config, web->document.path, web->files, error)))
        return pmc_fail_within(error, "tls_server_config");
    return true;
}

/* Whether any of its files has changed since this was last asked. */
static bool files_changed(struct pmc_web *web)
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

struct pmc_web *pmc_web_load(const char *path, struct pmc_error *error)
{
    struct pmc_web *web = calloc(1, sizeof *web);

    if (!web) {
        pmc_fail_memory(error);
        return NULL;
    }
    web->references = 1;
    if (!path)
        return web;

    web->files = json_pack("[o]", json_string_nocheck(path));
    if (!pmc_document_load(&web->document, path, error) ||
        !(parse(web, error) || pmc_document_locate(&web->document, error))) {
        error->kind = PMC_INVALID;
        pmc_web_release(web);
        return NULL;
    }
    files_changed(web);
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

/* Names a protection that `before` has and `after` lacks, or returns NULL. */
static const char *protection_dropped(const struct pmc_web *before, const struct pmc_web *after)
{
    if (before->passwords.count && !after->passwords.count)
        return "passwords";
    if (pmc_tls_client_checks(before->tls) & ~pmc_tls_client_checks(after->tls))
        return "a check of clients' certificates";
    if (before->rate_limit.per_second > 0 && after->rate_limit.per_second == 0)
        return "the rate limit";
    return NULL;
}

static bool replace(struct pmc_web **web, bool may_drop_protection, struct pmc_error *error)
{
    const char *path = (*web)->document.path, *dropped;
    struct pmc_web *next = pmc_web_load(path, error);

    if (!next)
        return false;
    dropped = protection_dropped(*web, next);
    if (!next->tls != !(*web)->tls) {
        pmc_error_set(error, PMC_INVALID, "restart the daemon",
                      "%s: TLS cannot be switched on or off while running", path);
    } else if (dropped && !may_drop_protection) {
        pmc_error_set(error, PMC_INVALID, "if that is meant, reload or restart the daemon",
                      "%s would drop %s", path, dropped);
    } else {
        if (dropped)
            pmc_log(PMC_WARN, "the web config now protects less", "file", path, "dropped", dropped);
        pmc_web_release(*web);
        *web = next;
        return true;
    }
    pmc_web_release(next);
    return false;
}

bool pmc_web_reload(struct pmc_web **web, struct pmc_error *error)
{
    return replace(web, true, error);
}

void pmc_web_follow_files(struct pmc_web **web)
{
    struct pmc_error error;

    if (!files_changed(*web))
        return;
    /* A rewrite that failed, or is under way, leaves a file that is empty or cut short. */
    if (replace(web, false, &error))
        pmc_log(PMC_INFO, "web config reloaded", "file", (*web)->document.path);
    else
        pmc_log_error(PMC_ERROR, &error, "web config not reloaded; the last good one stays");
}

bool pmc_web_allows_request(const struct pmc_web *web, struct pmc_token_bucket *requests)
{
    return web->rate_limit.per_second == 0 ||
           pmc_tokens_take_one(requests, web->rate_limit, pmc_now());
}

bool pmc_web_is_guarded(const struct pmc_web *web)
{
    return web->passwords.count > 0 || pmc_tls_client_checks(web->tls) & PMC_CLIENT_REQUIRED;
}
