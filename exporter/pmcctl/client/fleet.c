#include "fleet.h"

#include <stdlib.h>
#include <unistd.h>

#include "exporter/pmcctl/output/node_range.h"
#include "hostlist.h"
#include "pmc/duration.h"
#include "pmc/text.h"

enum { DEFAULT_PARALLEL = 64 };

static bool allocate(struct pmc_fleet *fleet, size_t count, struct pmc_error *error)
{
    fleet->servers = calloc(count, sizeof *fleet->servers);
    fleet->calls = calloc(count, sizeof *fleet->calls);
    if (!fleet->servers || !fleet->calls)
        return pmc_fail_memory(error);
    for (; fleet->count < count; fleet->count++)
        fleet->servers[fleet->count].credentials = &fleet->credentials;
    return true;
}

static bool find_hosts(struct pmc_fleet *fleet, const char *list, struct pmc_error *error)
{
    json_t *hosts = pmc_hostlist_expand(list, error), *nothing;
    bool found = hosts && allocate(fleet, json_object_size(hosts), error);
    size_t index = 0;
    const char *host;

    json_object_foreach(hosts, host, nothing)
        found = found && pmc_endpoint_at_address(&fleet->servers[index++], host, error);
    json_decref(hosts);
    return found || pmc_fail_within(error, "--hosts");
}

bool pmc_fleet_init(struct pmc_fleet *fleet, const struct pmc_invocation *invocation,
                    struct pmc_error *error)
{
    const char *hosts = pmc_setting_text(invocation, "hosts");
    const char *url = pmc_setting_text(invocation, "url");
    const json_t *parallel = pmc_setting(invocation, "parallel");

    fleet->is_many = hosts;
    fleet->metrics_path = pmc_setting_text(invocation, "metrics-path") ?: "/metrics";
    fleet->options = (struct pmc_call_options){
        .parallel = parallel ? json_integer_value(parallel) : DEFAULT_PARALLEL,
        .timeout = pmc_setting_duration(invocation, "timeout", 30 * PMC_SECOND),
        .shows_progress = hosts && isatty(STDERR_FILENO),
    };
    if (!pmc_credentials_load(&fleet->credentials, invocation, false, error))
        return false;
    if (hosts)
        return find_hosts(fleet, hosts, error);
    if (!allocate(fleet, 1, error))
        return false;
    if (url)
        return pmc_endpoint_at_address(fleet->servers, url, error) ||
               pmc_fail_within(error, "--url");
    return pmc_endpoint_at_socket(fleet->servers, pmc_setting_text(invocation, "socket"), error);
}

void pmc_fleet_free(struct pmc_fleet *fleet)
{
    for (size_t i = 0; i < fleet->count; i++) {
        pmc_http_call_clear(&fleet->calls[i]);
        pmc_endpoint_free(&fleet->servers[i]);
    }
    pmc_credentials_free(&fleet->credentials);
    free(fleet->servers);
    free(fleet->calls);
}

bool pmc_fleet_is_here(const struct pmc_fleet *fleet, const char *command, struct pmc_error *error)
{
    if (!fleet->is_many && fleet->servers->is_local)
        return true;
    pmc_error_set(error, PMC_INVALID, "", "%s counts on this host, so it needs this host's daemon",
                  command);
    pmc_error_hint(error,
                   "run it on each node: `clush -b -w NODES pmcctl %s`, or "
                   "`srun -l -w NODES pmcctl %s`",
                   command, command);
    return false;
}

bool pmc_fleet_call(struct pmc_fleet *fleet, const char *method, const char *path,
                    const json_t *body)
{
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    struct pmc_error unsendable;
    bool succeeded = true;

    pmc_error_set(&unsendable, PMC_INVALID, "type it in UTF-8", "a value is not valid text");
    for (size_t i = 0; i < fleet->count; i++) {
        struct pmc_http_call *call = &fleet->calls[i];

        pmc_http_call_clear(call);
        if (body && !text)
            pmc_http_call_fail(call, &unsendable);
        else
            *call = (struct pmc_http_call){&fleet->servers[i], method, path, .body = text};
    }
    pmc_http_calls_run(fleet->calls, fleet->count, &fleet->options);
    free(text);
    for (size_t i = 0; i < fleet->count; i++)
        succeeded &= !fleet->calls[i].failed;
    return succeeded;
}

/* Adds a node to the entry for its kind of failure: {"detail", "hint", "nodes"}. */
static void file_failure(json_t *failures, const struct pmc_http_call *call, const char *node)
{
    const char *detail = call->unreached ?: pmc_member_text(call->problem, "detail");
    const char *hint = pmc_member_text(call->problem, "hint");
    json_t *key = json_sprintf("%s\n%s", detail ?: "", hint ?: "");
    json_t *failure = pmc_member_object(failures, json_string_value(key));
    json_t *nodes = pmc_member_list(failure, "nodes");

    json_array_append_new(nodes, pmc_json_text(node));
    json_object_update(failure, call->problem);
    if (call->unreached && json_array_size(nodes) > 1) /* the detail has one node's address */
        json_object_set_new(failure, "detail", json_sprintf("cannot be reached: %s", detail));
    json_decref(key);
}

int pmc_fleet_print_failures(const struct pmc_fleet *fleet)
{
    json_t *failures = json_object(), *failure;
    size_t failed = 0;
    const char *key;

    for (size_t i = 0; i < fleet->count; i++)
        if (fleet->calls[i].failed) {
            file_failure(failures, &fleet->calls[i], fleet->servers[i].name);
            failed++;
        }
    json_object_foreach(failures, key, failure) {
        json_t *nodes = fleet->is_many ? pmc_node_range(json_object_get(failure, "nodes")) : NULL;

        pmc_print_problem(json_string_value(nodes), failure);
        json_decref(nodes);
    }
    json_decref(failures);
    if (failed && fleet->is_many)
        fprintf(stderr, "pmcctl: %zu of %zu nodes failed\n", failed, fleet->count);
    return failed ? PMC_EXIT_FAILURE : 0;
}
