#include "options.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "exporter/common/paths.h"
#include "kinds.h"
#include "pmc/log.h"
#include "pmc/nic.h"
#include "pmc/suggest.h"

#define AT(member) offsetof(struct pmc_options, member)

static const struct flag {
    const char *name;
    const char *value; /* NULL for a switch */
    size_t offset;
    const char *help;
} flags[] = {
    {"--config.file", "FILE", AT(config_file),
     "What to measure, in YAML. Without it: the built-in defaults."},
    {"--config.check", NULL, AT(config_check), "Check the configuration files, and exit."},
    {"--web.listen-address", "ADDRESS", AT(listen_addresses),
     "Where to serve: HOST:PORT, [IPV6]:PORT or :PORT. Repeatable. Default: 127.0.0.1:10762."},
    {"--web.telemetry-path", "PATH", AT(telemetry_path),
     "Where the metrics are. Default: /metrics."},
    {"--web.config.file", "FILE", AT(web_config_file),
     "TLS and passwords, in the format of Prometheus's exporter-toolkit."},
    {"--web.disable-exporter-metrics", NULL, AT(disable_exporter_metrics),
     "Leave out the process_* metrics."},
    {"--control.socket", "PATH", AT(control_socket),
     "The control API's socket. Default: pmc_exporter/control.sock in /run or $XDG_RUNTIME_DIR."},
    {"--control.token-file", "FILE", AT(token_file),
     "A token that makes its bearer an admin. Without it: no admin over TCP."},
    {"--state.file", "FILE", AT(state_file),
     "What survives a restart; \"\" for nothing. Default: pmc_exporter/state.json in /var/lib or\n"
     "      $XDG_STATE_HOME."},
    {"--path.sysfs", "PATH", AT(sysfs), "Where sysfs is mounted. Default: /sys."},
    {"--path.procfs", "PATH", AT(procfs), "Where procfs is mounted. Default: /proc."},
    {"--path.events", "PATH", AT(event_tables),
     "A folder laid out as perf's pmu-events/arch. Default: PREFIX/share/pmc_exporter/events."},
    {"--path.container-logs", "PATH", AT(container_logs),
     "The kubelet's /var/log/containers, which gives pods their names. Default: none."},
    {"--collector.disable-defaults", NULL, AT(disable_defaults),
     "Switch off every collector that is not named."},
    {"--log.level", "LEVEL", AT(log_level), "debug, info, warn or error. Default: info."},
    {"--version", NULL, AT(version), "Print the version, and exit."},
    {"--help", NULL, AT(help), "Print this, and exit."},
};

void pmc_options_help(const struct pmc_options *options)
{
    puts("Usage: pmc_exporter [FLAG...]\n\n"
         "Serves CPU performance counters, NIC registers and timed slices to Prometheus.\n");
    for (const struct flag *flag = flags; flag < flags + PMC_COUNT(flags); flag++)
        printf("  %s%s%s\n      %s\n", flag->name, flag->value ? "=" : "",
               flag->value ? flag->value : "", flag->help);
    printf("  --collector.NAME, --no-collector.NAME\n      All are on by default:");
    for (const char *const *name = options->collectors; *name; name++)
        printf(" %s%s", *name, name[1] ? "," : ".\n");
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const struct flag *find_flag(const char *argument, struct pmc_error *error)
{
    char name[PMC_SUGGESTION_SIZE];
    struct pmc_suggestions suggestions = {.wanted = name};

    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    for (const struct flag *flag = flags; flag < flags + PMC_COUNT(flags); flag++) {
        if (strcmp(flag->name, strcmp(name, "-h") == 0 ? "--help" : name) == 0)
            return flag;
        pmc_suggestions_offer(&suggestions, flag->name);
    }
    pmc_error_set(error, PMC_INVALID, "see --help", "unknown flag %s", name);
    pmc_suggestions_hint(&suggestions, error);
    return NULL;
}

/* Takes the flag at `*at`, and its value if that is the next argument. */
static bool take_flag(struct pmc_options *options, char ***at, struct pmc_error *error)
{
    const struct flag *flag = find_flag(**at, error);
    const char *equals = strchr(**at, '='), **text;

    if (!flag)
        return false;
    if (!flag->value) {
        *(bool *)((char *)options + flag->offset) = true;
        return !equals ||
               pmc_fail(error, PMC_INVALID, "see --help", "%s takes no value", flag->name);
    }

    text = (const char **)((char *)options + flag->offset);
    if (flag->offset == AT(listen_addresses)) {
        while (*text)
            text++;
        if (text == options->listen_addresses + PMC_LISTENER_LIMIT)
            return pmc_fail(error, PMC_INVALID, "use :PORT for all of them",
                            "there are more than %d listen addresses", PMC_LISTENER_LIMIT);
    }
    if (equals) {
        *text = equals + 1;
    } else {
        ++*at;
        *text = **at;
    }
    return *text || pmc_fail(error, PMC_INVALID, "see --help", "%s needs a value", flag->name);
}

static bool take_arguments(struct pmc_options *options, char **argv, struct pmc_error *error)
{
    uint32_t on = 0, off = 0;

    for (char **at = argv; *at; at++) {
        const char *enable = after(*at, "--collector."), *disable = after(*at, "--no-collector.");
        int collector;

        if (!disable && (!enable || after(enable, "disable-"))) {
            if (!take_flag(options, &at, error))
                return false;
            continue;
        }
        collector = pmc_choice_find(options->collectors, enable ? enable : disable, error);
        if (collector < 0)
            return pmc_fail_within(error, "%.80s", *at);
        if (enable) {
            on |= 1U << collector;
            off &= ~(1U << collector);
        } else {
            off |= 1U << collector;
        }
    }
    options->enabled = (options->disable_defaults ? on : UINT32_MAX) & ~off;
    return true;
}

static bool check_telemetry_path(const char *path, struct pmc_error *error)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_.-~";

    if (path[0] == '/' && path[1] != '/' && !path[strspn(path, plain)] && !after(path, "/api/") &&
        !after(path, "/-/"))
        return true;
    return pmc_fail(error, PMC_INVALID,
                    "start with /, use letters, digits and /_.-~, and stay out of /api/ and /-/",
                    "\"%.80s\" cannot be --web.telemetry-path", path);
}

static void set_defaults(struct pmc_options *options)
{
    *options = (struct pmc_options){
        .telemetry_path = "/metrics",
        .control_socket = options->default_socket,
        .state_file = options->default_state,
        .sysfs = "/sys",
        .procfs = "/proc",
        .log_level = "info",
    };
    pmc_default_socket(options->default_socket, sizeof options->default_socket, geteuid());
    pmc_default_state(options->default_state, sizeof options->default_state, geteuid());
    for (size_t i = 0; i < PMC_KINDS; i++)
        options->collectors[i] = pmc_kinds[i].kind->collector;
    for (size_t i = 0; pmc_nic_collector(i); i++)
        options->collectors[PMC_KINDS + i] = pmc_nic_collector(i);
}

bool pmc_options_parse(struct pmc_options *options, int argc, char **argv, struct pmc_error *error)
{
    const char **optional[] = {&options->config_file, &options->web_config_file,
                               &options->token_file, &options->event_tables,
                               &options->container_logs};
    int level;

    set_defaults(options);
    if (!take_arguments(options, argc > 0 ? argv + 1 : argv, error) ||
        !check_telemetry_path(options->telemetry_path, error))
        return false;
    if (!options->listen_addresses[0])
        options->listen_addresses[0] = "127.0.0.1:10762";
    /* As with node_exporter, an empty value is the same as none. */
    for (size_t i = 0; i < PMC_COUNT(optional); i++)
        if (*optional[i] && !**optional[i])
            *optional[i] = NULL;

    level = pmc_choice_find(pmc_log_levels, options->log_level, error);
    if (level < 0)
        return pmc_fail_within(error, "--log.level");
    pmc_log_set_level(level);
    return true;
}
