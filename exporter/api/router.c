#include "router.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "change.h"
#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/log.h"
#include "pmc/text.h"
#include "slow_devices.h"

enum { PATH_LIMIT = 2048, SEGMENT_LIMIT = 8, NESTING_LIMIT = 16 };

/* Parsing holds the loop, and only a list of registers needs a body larger than this. */
enum { SMALL_BODY = 64 << 10 };

/* A request's path, split at its slashes and only then decoded. */
struct path {
    char text[PATH_LIMIT];
    const char *segments[SEGMENT_LIMIT + 1]; /* NULL ends them */
};

static bool split(const char *encoded, struct path *path)
{
    char *rest = path->text + 1;
    size_t count = 0, length = strlen(encoded);

    if (encoded[0] != '/' || length >= PATH_LIMIT)
        return false;
    memcpy(path->text, encoded, length + 1);
    while (rest) {
        char *segment = strsep(&rest, "/");

        if (count == SEGMENT_LIMIT || !pmc_url_decode(segment))
            return false;
        path->segments[count++] = segment;
    }
    path->segments[count] = NULL;
    return true;
}

static bool starts(const char *pattern, const char *word)
{
    return strncmp(pattern, word, strlen(word)) == 0;
}

static const char **placeholder(struct pmc_call *call, const char *pattern)
{
    if (starts(pattern, "{source}"))
        return &call->source;
    if (starts(pattern, "{device}"))
        return &call->device;
    if (starts(pattern, "{mmr}"))
        return &call->mmr;
    return &call->name;
}

/* Matches one segment against the start of `pattern`, and keeps what a {placeholder} stands for. */
static bool match_segment(struct pmc_call *call, const char *pattern, const char *segment)
{
    bool is_kind = starts(pattern, "{kind}");
    struct pmc_kind_list *list;

    if (pattern[0] == '{' && !is_kind) {
        *placeholder(call, pattern) = segment;
        return segment[0] != '\0';
    }
    /* A route may also name its kind outright. */
    list = pmc_registry_list(&call->daemon->registry, segment);
    if (list)
        call->list = list;
    if (is_kind)
        return list != NULL;
    return strcspn(pattern, "/") == strlen(segment) && starts(pattern, segment);
}

static bool match(struct pmc_call *call, const struct pmc_route *route, const struct path *path)
{
    const char *pattern = route->path;
    const char *const *segment = path->segments;

    call->list = NULL;
    call->name = NULL;
    if (!pattern)
        return strcmp(call->request->path, call->daemon->options->telemetry_path) == 0;
    for (; *pattern == '/' && *segment; segment++) {
        pattern++;
        if (!match_segment(call, pattern, *segment))
            return false;
        pattern += strcspn(pattern, "/");
    }
    return !*pattern && !*segment;
}

static const struct pmc_route *find_route(struct pmc_call *call, struct path *path,
                                          struct pmc_error *error)
{
    const struct pmc_request *request = call->request;
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    char *allow = call->response->allow;
    bool sound = split(request->path, path);

    for (const struct pmc_route *route = pmc_routes; sound && route->method; route++) {
        if (!match(call, route, path))
            continue;
        if (strcmp(route->method, method) == 0)
            return route;
        sprintf(strchr(allow, '\0'), "%s%s%s", allow[0] ? ", " : "", route->method,
                strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    if (!allow[0]) {
        pmc_error_set(error, PMC_NOT_FOUND, "GET /api/v1/openapi.json lists the routes",
                      "there is no route %.200s", request->path);
        return NULL;
    }
    pmc_error_set(error, PMC_BAD_METHOD, NULL, "%.200s does not take %.16s", request->path, method);
    pmc_error_hint(error, "use %s (curl -X)", allow);
    pmc_response_header(call->response, "Allow", allow);
    return NULL;
}

/* Returns what `call->query` borrows from. A misspelt ?dry_run must not arm, so all are checked. */
static json_t *parse_query(struct pmc_call *call, const struct pmc_field *fields,
                           struct pmc_error *error)
{
    json_t *query = pmc_request_query(call->request, error), *given = json_object(), *values;
    json_t *filled = NULL;
    const char *name;

    json_object_foreach(query, name, values) {
        json_t *value = json_array_size(values) == 1 ? json_array_get(values, 0) : values;
        bool blank = json_is_string(value) && !json_string_length(value);

        /* A form sends its empty boxes too. But ?dry_run= with an unset variable is a mistake. */
        if (name[0] && (!blank || strcasecmp(name, "dry_run") == 0))
            json_object_set(given, name, value);
    }
    if (query && !fields && json_object_size(given))
        pmc_error_set(error, PMC_INVALID, "leave the query out", "this route takes no parameters");
    else if (query)
        filled = fields ? pmc_spec_parse(fields, given, &call->query, error) : json_null();
    json_decref(given);
    json_decref(query);
    return filled;
}

static bool nests_within(json_t *value, int depth)
{
    const char *key;
    json_t *inner;
    size_t i;

    json_object_foreach(value, key, inner)
        if (depth == 0 || !nests_within(inner, depth - 1))
            return false;
    json_array_foreach(value, i, inner)
        if (depth == 0 || !nests_within(inner, depth - 1))
            return false;
    return true;
}

/* Whatever the Content-Type, since a bare `curl -d` calls everything a form. */
static bool parse_body(struct pmc_call *call, struct pmc_error *error)
{
    static const char hint[] = "send a JSON object, as in -d '{\"events\": [\"page-faults\"]}'";
    const struct pmc_request *request = call->request;
    size_t mark = request->body ? pmc_byte_order_mark(request->body) : 0;
    json_error_t fault;

    if (request->body_length > SMALL_BODY &&
        !pmc_caller_has_registers(&call->daemon->access, &call->caller))
        return pmc_fail(error, PMC_TOO_LARGE, "send less",
                        "the body is larger than 64 KiB, the limit for a caller with no mmr level");
    errno = 0; /* jansson blames the text when memory runs out */
    call->body = request->body ? json_loadb(request->body + mark, request->body_length - mark,
                                            JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault)
                               : json_object();
    if (!call->body && errno == ENOMEM)
        return pmc_fail_memory(error);
    if (!call->body)
        return pmc_fail(error, PMC_INVALID, hint, "the body is not JSON: line %d, column %d: %s",
                        fault.line, fault.column, fault.text);
    if (!json_is_object(call->body))
        return pmc_fail(error, PMC_INVALID, hint, "the body is not a JSON object");
    if (!nests_within(call->body, NESTING_LIMIT))
        return pmc_fail(error, PMC_INVALID, hint, "the body nests more than %d levels deep",
                        NESTING_LIMIT);
    return true;
}

static bool makes_change(const struct pmc_call *call, const struct pmc_route *route)
{
    return strcmp(route->method, "GET") != 0 && !call->query.dry_run;
}

/* The API's calls are paid for out of the caller's time, unless that is the admin. */
static bool is_metered(const struct pmc_call *call)
{
    return call->caller.role != PMC_ROLE_ADMIN;
}

static bool handle_api(struct pmc_call *call, const struct pmc_route *route,
                       struct pmc_error *error)
{
    bool metered = is_metered(call);

    if (metered && !pmc_peer_check_time(call->request->peer, error)) {
        pmc_response_header(call->response, "Retry-After", "1");
        return false;
    }
    if (metered && makes_change(call, route) && !pmc_log_is_writable())
        return pmc_fail(error, PMC_NOT_SAVED, "ask an admin to see that the daemon's log is read",
                        "the audit log cannot be written, so nothing was changed");
    pmc_fail_memory(error); /* stands if a handler gets no document, and knows no better cause */
    return parse_body(call, error) && pmc_handle_without_waiting(call, route, error);
}

static bool handle(struct pmc_call *call, const struct pmc_route *route, struct pmc_error *error)
{
    bool is_api = route->path && starts(route->path, "/api/");
    int64_t began = pmc_now();
    json_t *query = NULL;
    bool done;

    if (call->request->too_large)
        return pmc_fail(error, PMC_TOO_LARGE, "send less; a glob can stand for many registers",
                        "the body is larger than the limit of 1 MiB");
    /* A scrape only reads, and leaves hotplug to its notification. */
    if (route->path)
        pmc_host_refresh(call->daemon->host);
    done = (!is_api || (query = parse_query(call, route->query, error))) &&
           pmc_guard(call, route->audience, error) &&
           (is_api ? handle_api(call, route, error) : route->handler(call, error));
    if (done && makes_change(call, route) && !call->deferred)
        pmc_change_audit(call, route->method, call->request->path);
    json_decref(query);
    json_decref(call->body);
    if (is_api)
        pmc_trim_after(call->response->length + call->request->body_length);
    /* Only now, since freeing a large body can take as long as parsing it. */
    if (is_api && is_metered(call))
        pmc_peer_charge(call->request->peer, pmc_now() - began);
    return done;
}

void pmc_route_request(void *daemon, const struct pmc_request *request,
                       struct pmc_response *response)
{
    struct pmc_call call = {.daemon = daemon, .request = request, .response = response};
    struct pmc_error error;
    struct path path;
    const struct pmc_route *route = find_route(&call, &path, &error);

    if (route && handle(&call, route, &error))
        return;
    if (error.kind == PMC_UNAUTHENTICATED)
        pmc_response_header(response, "WWW-Authenticate",
                            request->web->passwords.count ? "Basic realm=\"pmc_exporter\""
                                                          : "Bearer");
    pmc_response_problem(response, &error);
    /* Without the detail, which may quote whatever the caller sent. */
    pmc_log(PMC_DEBUG, "refused", "peer", request->peer->name, "method", request->method, "route",
            route ? route->path : NULL, "status", PMC_DECIMAL(response->status));
}
