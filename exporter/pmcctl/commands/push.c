/* pmcctl push: a job's series, as /metrics has or had them, sent on to a Pushgateway. */
#include <limits.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "exporter/pmcctl/client/sample.h"
#include "pmc/spec.h"
#include "pmc/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS  "0123456789"

/* What goes to the gateway for one node. */
struct gateway_upload {
    json_t *labels; /* the gateway files it under these, and adds them to every series */
    char *path, *body;
    size_t series;
};

static bool check_labels(json_t *labels, struct pmc_error *error)
{
    const char *name;
    json_t *value;

    json_object_foreach(labels, name, value) {
        if (name[strspn(name, LETTERS DIGITS "_")] || strchr(DIGITS, *name) ||
            !strncmp(name, "__", 2))
            return pmc_fail(error, PMC_INVALID, "start it with a letter; then digits and _ will do",
                            "--label: \"%s\" is not a label's name", name);
        if (!strcmp(name, "job_id") || (!strcmp(name, "job") && !json_string_length(value)))
            return pmc_fail(error, PMC_INVALID, "leave it out", "--label: %s cannot be \"%s\"",
                            name, json_string_value(value));
    }
    return true;
}

/* The one form in which a path can carry any value. An empty value is a lone pad. */
static void put_base64url(FILE *out, const char *text)
{
    size_t size = strlen(text) * 4 / 3 + 4;
    char *encoded = malloc(size);

    if (!*text)
        fputc('=', out);
    else if (encoded && b64_ntop((const u_char *)text, strlen(text), encoded, size) >= 0)
        for (const char *at = encoded; *at; at++) {
            if (*at == '+')
                fputc('-', out);
            else
                fputc(*at == '/' ? '_' : *at, out);
        }
    free(encoded);
}

static bool address(struct gateway_upload *upload, const struct pmc_invocation *invocation,
                    const struct pmc_fleet *fleet, const struct pmc_endpoint *node,
                    struct pmc_error *error)
{
    char hostname[HOST_NAME_MAX + 1] = "";
    const char *name, *scheme_end = strstr(node->name, "://");
    const char *instance = scheme_end ? scheme_end + strlen("://") : node->name;
    size_t length;
    json_t *value;
    FILE *out;

    if (node->is_local && !fleet->is_many && !gethostname(hostname, HOST_NAME_MAX))
        instance = hostname;
    upload->labels = json_pack("{ss so sO}", "job", "pmcctl", "instance", pmc_json_text(instance),
                               "job_id", pmc_setting(invocation, "JOB"));
    json_object_update(upload->labels, pmc_setting(invocation, "label"));
    if (!upload->labels || !(out = open_memstream(&upload->path, &length)))
        return pmc_fail_memory(error);
    fputs("/metrics", out);
    json_object_foreach(upload->labels, name, value) {
        fprintf(out, "/%s@base64/", name);
        put_base64url(out, json_string_value(value));
    }
    return !fclose(out) || pmc_fail_memory(error);
}

/* The gateway would overwrite the series' own label, and so merge or misname series. */
static bool check_no_clash(const struct gateway_upload *upload, json_t *labels,
                           struct pmc_error *error)
{
    const char *name;
    json_t *value;

    json_object_foreach(labels, name, value)
        if (json_object_get(upload->labels, name) &&
            !json_equal(json_object_get(upload->labels, name), value))
            return pmc_fail(error, PMC_CONFLICT, "give your label another name",
                            "--label: the job's series have a label \"%s\" already", name);
    return true;
}

/* Copies the job's samples, each family under its HELP and TYPE. */
static bool copy_series(struct gateway_upload *upload, char *metrics, FILE *out,
                        struct pmc_error *error)
{
    const json_t *job = json_object_get(upload->labels, "job_id");
    const char *help = NULL, *type = NULL;
    bool copied = true;

    for (const char *line; copied && (line = pmc_next_line(&metrics));) {
        double value;
        json_t *labels = strstr(line, "job_id=") ? pmc_sample_parse(line, &value) : NULL;

        if (!strncmp(line, "# HELP ", strlen("# HELP ")))
            help = line;
        else if (!strncmp(line, "# TYPE ", strlen("# TYPE ")))
            type = line;
        if (json_equal(json_object_get(labels, "job_id"), job)) {
            if (help && type)
                fprintf(out, "%s\n%s\n", help, type);
            help = type = NULL;
            fprintf(out, "%s\n", line);
            upload->series++;
            copied = check_no_clash(upload, labels, error);
        }
        json_decref(labels);
    }
    return copied &&
           (upload->series ||
            pmc_fail(error, PMC_NOT_FOUND,
                     "arm its groups with --job; once its grant has ended, push as its user or as "
                     "an admin",
                     "job %s has no series", json_string_value(job)));
}

static bool fill(struct gateway_upload *upload, char *metrics, struct pmc_error *error)
{
    size_t length;
    FILE *out = open_memstream(&upload->body, &length);
    bool copied = out && copy_series(upload, metrics, out, error);

    if (!out || fclose(out) != 0)
        return pmc_fail_memory(error);
    return copied;
}

/*
 * Leaves each node's series as its call's text. They come from the job's report. Whoever may not
 * read that still gets those of a running job, which anyone can scrape.
 */
static void fetch_series(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    char path[sizeof "reports/" + PMC_NAME_SIZE];

    snprintf(path, sizeof path, "reports/%s", pmc_setting_text(invocation, "JOB"));
    pmc_fleet_call(fleet, "GET", path, NULL);
    for (size_t i = 0; i < fleet->count; i++) {
        struct pmc_http_call *call = &fleet->calls[i];

        call->server = NULL;
        if (!call->failed) {
            call->text = strdup(pmc_member_text(call->document, "series") ?: "");
        } else if (call->status / 100 == 4) {
            pmc_http_call_clear(call);
            *call = (struct pmc_http_call){&fleet->servers[i], "GET", .path = fleet->metrics_path};
        }
    }
    pmc_http_calls_run(fleet->calls, fleet->count, &fleet->options);
}

/* Each node's call to its daemon gives way to one to the gateway. */
static int push(const struct pmc_invocation *invocation, struct pmc_fleet *fleet,
                const struct pmc_endpoint *gateway, struct gateway_upload *uploads)
{
    bool deletes = pmc_setting(invocation, "delete");
    struct pmc_error error;

    if (!deletes)
        fetch_series(invocation, fleet);
    for (size_t i = 0; i < fleet->count; i++) {
        struct pmc_http_call *call = &fleet->calls[i];
        struct gateway_upload *upload = &uploads[i];

        call->server = NULL;
        if (call->failed)
            continue;
        if (!address(upload, invocation, fleet, &fleet->servers[i], &error) ||
            (!deletes && !fill(upload, call->text, &error))) {
            pmc_http_call_fail(call, &error);
            continue;
        }
        pmc_http_call_clear(call);
        *call = (struct pmc_http_call){gateway, deletes ? "DELETE" : "PUT", upload->path,
                                       .body = upload->body};
    }
    pmc_http_calls_run(fleet->calls, fleet->count, &fleet->options);

    for (size_t i = 0; i < fleet->count; i++) {
        if (!fleet->calls[i].failed)
            fleet->calls[i].document =
                json_pack("{ss sO so}", "gateway", gateway->url, "labels", uploads[i].labels,
                          deletes ? "deleted" : "series",
                          deletes ? json_true() : json_integer(uploads[i].series));
        json_decref(uploads[i].labels);
        free(uploads[i].path);
        free(uploads[i].body);
    }
    return pmc_show(stdout, invocation, fleet, PMC_VIEWS(&pmc_view_pushed));
}

static bool check_usage(const struct pmc_invocation *invocation, struct pmc_error *error)
{
    json_t *labels = pmc_setting(invocation, "label");

    if (!pmc_setting(invocation, "gateway"))
        return pmc_fail(error, PMC_INVALID, "give --gateway URL, or set PMC_GATEWAY",
                        "no Pushgateway is named");
    if (pmc_setting(invocation, "hosts") && json_object_get(labels, "instance"))
        return pmc_fail(error, PMC_INVALID, "leave it out: each node is its own instance",
                        "--label: under one instance, the nodes would replace each other's totals");
    return check_labels(labels, error);
}

static int run_push(const struct pmc_invocation *invocation, struct pmc_fleet *fleet)
{
    struct pmc_credentials credentials = {0};
    struct pmc_endpoint gateway = {.is_gateway = true, .credentials = &credentials};
    struct gateway_upload *uploads = calloc(fleet->count, sizeof *uploads);
    int status = PMC_EXIT_FAILURE;
    struct pmc_error error;

    if (!check_usage(invocation, &error) ||
        !pmc_credentials_load(&credentials, invocation, true, &error) ||
        !pmc_endpoint_at_address(&gateway, pmc_setting_text(invocation, "gateway"), &error))
        status = pmc_print_error(&error);
    else if (uploads)
        status = push(invocation, fleet, &gateway, uploads);
    free(uploads);
    pmc_endpoint_free(&gateway);
    pmc_credentials_free(&credentials);
    return status;
}

// clang-format off
static const struct pmc_option push_options[] = {
    {SETTING("gateway"), "URL", "The Pushgateway", LOCAL, .environment = "PMC_GATEWAY"},
    {SETTING("label"), "NAME=VALUE", "A label for every series; job and instance have defaults",
     LETTER('l'), LOCAL, AS(PAIR)},
    {SETTING("delete"), NULL, "Delete what was pushed with the same labels", LOCAL, AS(TRUE),
     .excludes = "metrics-path"},
    {SETTING("gateway-token-file"), "FILE", "Its bearer token; or put it in PMC_GATEWAY_TOKEN",
     LOCAL, .environment = "PMC_GATEWAY_TOKEN_FILE",
     .excludes = "gateway-user gateway-password-file"},
    {SETTING("gateway-user"), "USER", "The user for its basic authentication", LOCAL,
     .environment = "PMC_GATEWAY_USER"},
    {SETTING("gateway-password-file"), "FILE", "Its password; or put it in PMC_GATEWAY_PASSWORD",
     LOCAL, .environment = "PMC_GATEWAY_PASSWORD_FILE"},
    {SETTING("gateway-ca-file"), "FILE", "The authority that signed its certificate", LOCAL,
     .environment = "PMC_GATEWAY_CA_FILE"},
    {SETTING("gateway-cert-file"), "FILE", "A client certificate for it", LOCAL,
     .environment = "PMC_GATEWAY_CERT_FILE"},
    {SETTING("gateway-key-file"), "FILE", "That certificate's key", LOCAL,
     .environment = "PMC_GATEWAY_KEY_FILE", .needs = "gateway-cert-file"},
    {0},
};

const struct pmc_command pmc_command_push = {
    "push", "Send a job's totals to a Pushgateway",
    "push 42 --gateway http://gateway:9091 --label user=1234",
    OPERANDS(OPERAND("JOB", NAME)), .options = {push_options, pmc_scrape_options}, .run = run_push};
// clang-format on
