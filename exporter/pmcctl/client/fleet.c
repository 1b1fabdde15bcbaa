#include "fleet.h"

#include <stdlib.h>
#include <unistd.h>

#include "hostlist.h"
#include "pmc/duration.h"

enum { DEFAULT_PARALLEL = 64, MAX_PARALLEL = 256 };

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
    if (fleet->options.parallel < 1 || fleet->options.parallel > MAX_PARALLEL)
        return pmc_fail(error, PMC_INVALID, "choose a number in that range",
                        "--parallel must be from 1 to %d", MAX_PARALLEL);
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
    return (!fleet->is_many && fleet->servers->is_local) ||
           pmc_fail(error, PMC_INVALID, "run it on each node, such as under srun",
                    "%s counts on this host, so it needs this host's daemon", command);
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

int pmc_fleet_print_failures(const struct pmc_fleet *fleet)
{
    size_t failures = 0;

    for (size_t i = 0; i < fleet->count; i++)
        if (fleet->calls[i].failed) {
            pmc_print_problem(fleet->is_many ? fleet->servers[i].name : NULL,
                              fleet->calls[i].problem);
            failures++;
        }
    if (failures && fleet->is_many)
        fprintf(stderr, "pmcctl: %zu of %zu nodes failed\n", failures, fleet->count);
    return failures ? PMC_EXIT_FAILURE : 0;
}
