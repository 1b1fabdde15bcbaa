/* pmc_exporter: the command line, signals, and the loop that serves until one of them ends it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "api/router.h"
#include "common/version.h"
#include "daemon/daemon.h"
#include "pmc/duration.h"
#include "pmc/log.h"

enum { EXIT_USAGE = 2, LOG_PATIENCE_MS = 100 };

struct signals {
    struct pmc_daemon *daemon;
    int fd;
    bool ending;

    /* For a reload that must wait. */
    char sender[64];
    struct pmc_waiter waiter;
    struct pmc_timer reload;
};

/* Blocks them for every thread to come, and has them arrive on the loop. */
static int catch_signals(void)
{
    sigset_t caught;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&caught);
    sigaddset(&caught, SIGHUP);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void reload(void *data)
{
    struct signals *signals = data;
    struct pmc_waiters *busy;
    struct pmc_error error;

    pmc_host_refresh(signals->daemon->host);
    if (pmc_daemon_reload(signals->daemon, &busy, &error))
        pmc_audit("caller", signals->sender, "action", "reload");
    else if (busy)
        pmc_waiters_add(busy, &signals->waiter);
}

/* In a turn of its own, so that it never runs inside the collector that woke it. */
static void reload_soon(void *data)
{
    struct signals *signals = data;

    pmc_loop_schedule(signals->daemon->host->loop, &signals->reload, pmc_now());
}

static void on_signal(void *data)
{
    struct signals *signals = data;
    struct signalfd_siginfo caught;

    if (read(signals->fd, &caught, sizeof caught) != sizeof caught)
        return;
    signals->ending = caught.ssi_signo != SIGHUP;
    if (signals->ending)
        return;
    snprintf(signals->sender, sizeof signals->sender, "uid:%u,pid:%u", caught.ssi_uid,
             caught.ssi_pid);
    reload(signals);
}

/* The whole of systemd's notification protocol that we need. */
static void notify_ready(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = getenv("NOTIFY_SOCKET");
    int fd;

    if (!path || strlen(path) >= sizeof address.sun_path ||
        (fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) < 0)
        return;
    memcpy(address.sun_path, path, strlen(path));
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    sendto(fd, "READY=1", strlen("READY=1"), 0, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
    close(fd);
}

static void wake(PMC_UNUSED void *data)
{
}

static bool serve(struct pmc_daemon *daemon, struct pmc_error *error)
{
    const struct pmc_options *options = daemon->options;
    struct signals signals = {
        .daemon = daemon,
        .fd = catch_signals(),
        .waiter = {.wake = reload_soon, .data = &signals},
        .reload = {.fire = reload, .data = &signals},
    };
    struct pmc_watch watch = {.ready = on_signal, .data = &signals};
    struct pmc_timer log_retry = {.fire = wake};

    pmc_log_stop_blocking();
    if (!pmc_loop_watch(daemon->host->loop, signals.fd, &watch, error) ||
        !pmc_daemon_start(daemon, pmc_route_request, error))
        return false;
    for (const char *const *address = options->listen_addresses; *address; address++)
        pmc_log(PMC_INFO, "listening", "address", *address, "path", options->telemetry_path);
    pmc_log(PMC_INFO, "ready", "version", pmc_version, "socket", options->control_socket);
    notify_ready();

    while (!signals.ending) {
        if (!log_retry.due && !pmc_log_flush(0))
            pmc_loop_schedule(daemon->host->loop, &log_retry,
                              pmc_now() + LOG_PATIENCE_MS * PMC_MILLISECOND);
        pmc_loop_turn(daemon->host->loop);
    }
    pmc_loop_schedule(daemon->host->loop, &log_retry, 0);
    pmc_loop_schedule(daemon->host->loop, &signals.reload, 0);
    pmc_waiter_cancel(&signals.waiter);
    pmc_log(PMC_INFO, "stopping");
    return true;
}

static void complain(const struct pmc_error *error)
{
    fprintf(stderr, "pmc_exporter: %s%s%s\nhint: %s\n", error->field, error->field[0] ? ": " : "",
            error->detail, error->hint);
}

int main(int argc, char **argv)
{
    struct pmc_options options;
    struct pmc_daemon *daemon;
    struct pmc_error error;
    bool done;

    if (!pmc_options_parse(&options, argc, argv, &error)) {
        complain(&error);
        return EXIT_USAGE;
    }
    if (options.help)
        pmc_options_help(&options);
    else if (options.version)
        printf("pmc_exporter %s (%s)\n", pmc_version, pmc_revision);
    if (options.help || options.version)
        return EXIT_SUCCESS;

    daemon = pmc_daemon_new(&options, &error);
    if (options.config_check)
        done = daemon && pmc_daemon_check(daemon, &error);
    else
        done = daemon && serve(daemon, &error);
    pmc_daemon_free(daemon);

    if (!options.config_check && !done)
        pmc_log_error(PMC_ERROR, &error, "cannot start");
    else if (!done)
        complain(&error);
    else if (options.config_check)
        puts("The configuration is valid.");
    pmc_log_flush(LOG_PATIENCE_MS);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
