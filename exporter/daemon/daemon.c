#include "daemon.h"

#include <stdlib.h>

#include "exporter/common/version.h"
#include "exporter/config/config.h"
#include "kinds.h"
#include "pmc/duration.h"
#include "pmc/log.h"
#include "privilege.h"

/* Listeners, netlink, the state file and whatever is open for a moment. */
enum { OWN_DESCRIPTORS = 32 };
/* Descriptors that wait to be closed. They get what connections leave of an eighth of the limit. */
enum { MOST_CLOSING = 4096 };

static bool build_collectors(struct pmc_daemon *daemon, struct pmc_error *error)
{
    const struct pmc_options *options = daemon->options;
    struct pmc_host *host = daemon->host = pmc_host_new(options->sysfs, options->procfs, error);

    if (!host || !(daemon->catalogue = pmc_catalogue_new(host, error)))
        return false;
    host->container_logs = options->container_logs;
    pmc_catalogue_set_tables(daemon->catalogue, options->event_tables);
    return (daemon->counters = pmc_counters_new(host, daemon->catalogue, error)) &&
           (daemon->groups = pmc_groups_new(host, daemon->catalogue, daemon->counters, error)) &&
           (daemon->slices = pmc_slices_new(host, daemon->catalogue, daemon->counters, error)) &&
           (daemon->nics = pmc_nics_new(host, error));
}

static bool allows(void *access, const struct pmc_entry *entry, struct pmc_error *error)
{
    return pmc_access_check_entry(access, entry, error);
}

static bool job_is_paused(void *access, const char *job)
{
    const struct pmc_grant *grant = pmc_grant_find(access, job);

    return grant && grant->paused_until;
}

/* KVM may be loaded after us, and then starts no guest while an open event counts guests. */
static void follow_kvm(void *data)
{
    struct pmc_daemon *daemon = data;
    bool guests_own_pmu = pmc_guests_own_pmu(daemon->catalogue);

    if (guests_own_pmu != daemon->guests_own_pmu)
        pmc_registry_replan(&daemon->registry);
    daemon->guests_own_pmu = guests_own_pmu;
}

static bool build_registry(struct pmc_daemon *daemon, struct pmc_error *error)
{
    void *modules[] = {
        [PMC_GROUPS] = daemon->groups,
        [PMC_SLICES] = daemon->slices,
        [PMC_CONTEXTS] = daemon->nics,
    };

    daemon->registry.host = daemon->host;
    daemon->registry.allows = allows;
    daemon->registry.job_is_paused = job_is_paused;
    daemon->registry.allows_data = &daemon->access;
    for (int i = 0; i < PMC_KINDS; i++)
        daemon->registry.lists[i] = (struct pmc_kind_list){
            .kind = pmc_kinds[i].kind,
            .module = modules[i],
            .state_family = &pmc_kinds[i].state_family,
            .enabled = daemon->options->enabled >> i & 1,
        };
    daemon->access =
        (struct pmc_access){.registry = &daemon->registry, .nics = daemon->nics, .enforcing = true};
    daemon->guests_own_pmu = pmc_guests_own_pmu(daemon->catalogue);
    daemon->host_listener = (struct pmc_host_listener){.changed = follow_kvm, .data = daemon};
    pmc_host_listen(daemon->host, &daemon->host_listener);
    return pmc_registry_init(&daemon->registry, error);
}

static bool build_exposition(struct pmc_daemon *daemon, struct pmc_error *error)
{
    const char *const *collectors = daemon->options->collectors;

    for (size_t i = 0; collectors[i]; i++)
        if (!(daemon->collector_labels[i] = pmc_labels_new("collector", collectors[i])))
            return pmc_fail_memory(error);
    daemon->build_labels = pmc_labels_new("version", pmc_version, "revision", pmc_revision);
    daemon->exposition = pmc_exposition_new();
    return (daemon->build_labels && daemon->exposition) || pmc_fail_memory(error);
}

struct pmc_daemon *pmc_daemon_new(const struct pmc_options *options, struct pmc_error *error)
{
    struct pmc_daemon *daemon = calloc(1, sizeof *daemon);

    if (!daemon) {
        pmc_fail_memory(error);
        return NULL;
    }
    daemon->options = options;
    daemon->started = pmc_wall_clock();
    if (!build_collectors(daemon, error) || !build_registry(daemon, error) ||
        !build_exposition(daemon, error)) {
        pmc_daemon_free(daemon);
        return NULL;
    }
    return daemon;
}

void pmc_daemon_free(struct pmc_daemon *daemon)
{
    if (!daemon)
        return;
    /* The totals are saved after the last scrape, and a new daemon need not wait for the rest. */
    pmc_server_free(daemon->server);
    pmc_store_close(daemon->store);
    pmc_reports_free(daemon->reports);
    pmc_background_free(daemon->disk);
    pmc_registry_clear(&daemon->registry);
    pmc_grants_clear(&daemon->access);

    pmc_exposition_free(daemon->exposition);
    pmc_labels_free(daemon->build_labels);
    for (size_t i = 0; i < PMC_COLLECTOR_LIMIT; i++)
        pmc_labels_free(daemon->collector_labels[i]);

    pmc_nics_free(daemon->nics);
    pmc_slices_free(daemon->slices);
    pmc_groups_free(daemon->groups);
    pmc_counters_free(daemon->counters);
    pmc_catalogue_free(daemon->catalogue);
    pmc_host_free(daemon->host);
    free(daemon);
}

/* The configuration and the admin's token, both found good. */
static struct pmc_config *load(struct pmc_daemon *daemon, struct pmc_digest *token,
                               struct pmc_error *error)
{
    const struct pmc_options *options = daemon->options;
    struct pmc_config *config = pmc_config_load(options->config_file, daemon->host, error);

    *token = (struct pmc_digest){""};
    if (config && pmc_config_check(config, &daemon->registry, options->config_check, error) &&
        (!options->token_file || pmc_token_load(options->token_file, token, error)))
        return config;
    error->kind = PMC_INVALID;
    pmc_config_free(config);
    return NULL;
}

bool pmc_daemon_check(struct pmc_daemon *daemon, struct pmc_error *error)
{
    struct pmc_config *config = load(daemon, &daemon->access.admin_token, error);
    struct pmc_web *web = config ? pmc_web_load(daemon->options->web_config_file, error) : NULL;
    bool valid = web;

    pmc_web_release(web);
    pmc_config_free(config);
    return valid;
}

static bool start_server(struct pmc_daemon *daemon, pmc_handler *handler, struct pmc_error *error)
{
    const struct pmc_options *options = daemon->options;
    struct pmc_web *web = pmc_web_load(options->web_config_file, error);
    size_t descriptors = pmc_raise_descriptor_limit();
    size_t connections = PMC_MAX(8, PMC_MIN(descriptors / 8, PMC_CONNECTION_LIMIT));
    size_t closing = PMC_MIN(PMC_MAX(descriptors / 8, connections) - connections, MOST_CLOSING);

    /* Set aside first, so that counters can never leave Prometheus without a socket. */
    daemon->registry.budget.descriptors =
        descriptors - PMC_MIN(descriptors, connections + closing + OWN_DESCRIPTORS);
    pmc_counters_set_closing_room(daemon->counters, closing);
    if (web)
        daemon->server =
            pmc_server_new(daemon->host->loop, web, connections, handler, daemon, error);
    if (!daemon->server)
        return false;
    for (const char *const *address = options->listen_addresses; *address; address++)
        if (!pmc_server_listen_tcp(daemon->server, *address, error))
            return false;
    return pmc_server_listen_unix(daemon->server, options->control_socket, error);
}

static bool open_state(struct pmc_daemon *daemon, struct pmc_error *error)
{
    const struct pmc_options *options = daemon->options;

    daemon->disk = pmc_background_new(daemon->host->loop, "pmc-disk", error);
    if (!daemon->disk)
        return false;
    if (options->state_file[0]) {
        daemon->store = pmc_store_open(options->state_file, options->control_socket,
                                       &daemon->access, daemon->disk, error);
        if (!daemon->store)
            return false;
    }
    daemon->reports = pmc_reports_new(options->state_file, &daemon->access, daemon->disk, error);
    return daemon->reports != NULL;
}

bool pmc_daemon_start(struct pmc_daemon *daemon, pmc_handler *handler, struct pmc_error *error)
{
    const struct pmc_kind_list *lists = daemon->registry.lists;
    struct pmc_config *config = load(daemon, &daemon->access.admin_token, error);
    bool ready = config && start_server(daemon, handler, error) && open_state(daemon, error);

    if (ready) {
        pmc_drop_capabilities(daemon->host, lists[PMC_GROUPS].enabled || lists[PMC_SLICES].enabled,
                              json_object_size(config->devices) > 0);
        pmc_nics_set_verbose(daemon->nics, pmc_log_get_level() == PMC_DEBUG);
        pmc_config_apply(config, &daemon->registry);
        if (daemon->store)
            pmc_store_restore(daemon->store, daemon->reports);
        pmc_registry_start(&daemon->registry);
    }
    pmc_config_free(config);
    return ready;
}

bool pmc_daemon_reload(struct pmc_daemon *daemon, struct pmc_waiters **busy,
                       struct pmc_error *error)
{
    struct pmc_digest token;
    struct pmc_config *config = load(daemon, &token, error);

    *busy = config ? pmc_config_prepare(config, &daemon->registry) : NULL;
    if (*busy) {
        pmc_config_free(config);
        return false;
    }
    /* The web config goes last: it takes effect as soon as it is found good. */
    daemon->reload_failed = !config || !pmc_server_reload(daemon->server, error);
    if (daemon->reload_failed) {
        pmc_log_error(PMC_ERROR, error, "reload failed; nothing has changed");
    } else {
        daemon->access.admin_token = token;
        pmc_config_apply(config, &daemon->registry);
        pmc_access_sync_drivers(&daemon->access);
        pmc_host_notify(daemon->host);
        pmc_log(PMC_INFO, "reloaded");
    }
    pmc_config_free(config);
    return !daemon->reload_failed;
}
