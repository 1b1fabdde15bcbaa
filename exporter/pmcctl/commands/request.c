/* The commands that are a request and a view of its answer. */
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "pmc/spec.h"

static void put_escaped(FILE *out, const char *text, size_t length)
{
    char *escaped = curl_easy_escape(NULL, text, length);

    fputs(escaped ?: "", out);
    curl_free(escaped);
}

static void put_route(FILE *out, const struct pmc_invocation *invocation)
{
    for (const char *at = invocation->command->route; *at; at++) {
        const char *text;
        char key[16];

        if (sscanf(at, "{%15[A-Z]}", key) != 1) {
            fputc(*at, out);
            continue;
        }
        text = pmc_setting_text(invocation, key) ?: pmc_invocation_kind(invocation);
        if (!strcmp(key, "DEVICE")) { /* its first slash is the route's */
            put_escaped(out, text, strcspn(text, "/"));
            fputc('/', out);
            text = strchr(text, '/') + 1;
        }
        put_escaped(out, text, strlen(text));
        at += strlen(key) + 1;
    }
}

static char *new_path(const struct pmc_invocation *invocation)
{
    char *path = NULL, separator = '?';
    size_t length;
    FILE *out = open_memstream(&path, &length);
    const char *key;
    json_t *value;

    if (!out)
        return NULL;
    put_route(out, invocation);
    json_object_foreach(invocation->values[PMC_IN_QUERY], key, value) {
        fprintf(out, "%c%s=", separator, key);
        if (json_is_string(value))
            put_escaped(out, json_string_value(value), json_string_length(value));
        else
            json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        separator = '&';
    }
    fclose(out);
    return path;
}

void pmc_send_request(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    const json_t *body = invocation->values[PMC_IN_BODY];
    const char *method = invocation->command->method ?: json_object_size(body) ? "PUT" : "GET";
    bool has_body = strcmp(method, "GET") != 0 && strcmp(method, "DELETE") != 0;
    char *path = new_path(invocation);
    struct pmc_error error;

    if (path) {
        pmc_fleet_call(fleet, method, path, has_body ? body : NULL);
    } else {
        pmc_fail_memory(&error);
        pmc_http_call_fail(fleet->calls, &error);
    }
    free(path);
}

int pmc_run_request(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    pmc_send_request(invocation, fleet);
    return pmc_show(stdout, invocation, fleet, invocation->command->views);
}

static int run_pmus(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    pmc_send_request(invocation, fleet);
    return pmc_show(
        stdout, invocation, fleet,
        PMC_VIEWS(pmc_setting(invocation, "all") ? &pmc_view_all_pmus : &pmc_view_pmus));
}

static int run_metrics(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    bool is_long = pmc_setting(invocation, "long");

    pmc_send_request(invocation, fleet);
    return pmc_show(stdout, invocation, fleet,
                    PMC_VIEWS(is_long ? &pmc_view_metrics_in_full : &pmc_view_metrics,
                              &pmc_view_metric_groups));
}

/* Asks the nodes that have answered so far for one more list, and adds it to their documents. */
static void add_list(struct pmc_fleet *fleet, struct pmc_http_call *more, const char *kind)
{
    for (size_t i = 0; i < fleet->count; i++)
        if (!fleet->calls[i].failed)
            more[i] = (struct pmc_http_call){&fleet->servers[i], "GET", .path = kind};
    pmc_http_calls_run(more, fleet->count, &fleet->options);
    for (size_t i = 0; i < fleet->count; i++) {
        json_object_update(fleet->calls[i].document, more[i].document);
        if (more[i].failed) {
            fleet->calls[i].failed = true;
            fleet->calls[i].problem = json_incref(more[i].problem);
        }
        pmc_http_call_clear(&more[i]);
    }
}

static int run_list(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    int status = PMC_EXIT_FAILURE;
    struct pmc_http_call *more = calloc(fleet->count, sizeof *more);

    if (more) {
        pmc_fleet_call(fleet, "GET", invocation->kind ? invocation->kind : "groups", NULL);
        if (!invocation->kind) {
            add_list(fleet, more, "slices");
            add_list(fleet, more, "contexts");
        }
        status = pmc_show(stdout, invocation, fleet,
                          PMC_VIEWS(&pmc_view_groups, &pmc_view_slices, &pmc_view_contexts));
    }
    free(more);
    return status;
}

/* One that cannot be removed does not keep the others, as with rm(1). */
static int run_rm(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    const json_t *names = pmc_setting(invocation, "NAME");
    char path[sizeof "contexts/" + PMC_NAME_SIZE];
    struct pmc_error error;
    int status = 0;
    size_t index;
    json_t *name;

    json_array_foreach(names, index, name)
        if (!pmc_name_check(json_string_value(name), &error)) {
            pmc_error_within(&error, "NAME");
            return pmc_print_error(&error);
        }
    json_array_foreach(names, index, name) {
        snprintf(path, sizeof path, "%s/%s", pmc_invocation_kind(invocation),
                 json_string_value(name));
        pmc_fleet_call(fleet, "DELETE", path, NULL);
        if (pmc_show(stdout, invocation, fleet, NULL) != 0)
            status = PMC_EXIT_FAILURE;
    }
    return status;
}

// clang-format off
const struct pmc_command pmc_command_list = {
    "list", "List what is armed",
    "list\n"
    "slice list",
    .any_kind = true, .run = run_list};

const struct pmc_command pmc_command_rm = {
    "rm", "Remove groups, slices or contexts",
    "rm faults boxes\n"
    "slice rm health",
    OPERANDS(OPERAND("NAME", PATHS)), OF_ANY_KIND, .run = run_rm};

static const struct pmc_option metric_options[] = {
    {SETTING("long"), NULL, "Show each one's whole description, expression and events", LOCAL,
     AS(TRUE)},
    {0},
};

const struct pmc_command pmc_command_metrics = {
    "metrics", "Search this CPU's metrics, and the groups of them",
    "metrics topdown\n"
    "metrics tma_retiring --long",
    OPERANDS({"match", .argument = "PATTERN", IN_QUERY, .optional = true}),
    .options = {metric_options}, .route = "metrics", .run = run_metrics};

static const struct pmc_option pmu_options[] = {
    {SETTING("all"), NULL, "Show those of other machines too", LOCAL, AS(TRUE)},
    {0},
};

const struct pmc_command pmc_command_pmus = {
    "pmus", "List this host's PMUs", "pmus",
    .options = {pmu_options}, .route = "pmus", .run = run_pmus};
// clang-format on
