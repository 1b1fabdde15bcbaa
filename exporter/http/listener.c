#include "listener.h"

#include <errno.h>
#include <libgen.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "exporter/common/paths.h"
#include "pmc/duration.h"
#include "pmc/log.h"
#include "pmc/text.h"

#define STREAM (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

#define RETRY_INTERVAL (100 * PMC_MILLISECOND)

enum { ACCEPTS_A_TURN = 16 };

static void watch_again(void *data)
{
    struct pmc_listener *listener = data;
    struct pmc_error error;

    if (!pmc_loop_watch(listener->loop, listener->fd, &listener->watch, &error))
        pmc_loop_schedule(listener->loop, &listener->retry, pmc_now() + RETRY_INTERVAL);
}

/* The client stays in the backlog, so the socket stays ready, and watching it would spin. */
static void back_off(struct pmc_listener *listener)
{
    if (!listener->failing)
        pmc_log(PMC_WARN, "cannot accept connections", "detail", strerror(errno), "hint",
                "raise the limit on descriptors, or free some memory");
    listener->failing = true;
    pmc_loop_unwatch(listener->loop, listener->fd);
    pmc_loop_schedule(listener->loop, &listener->retry, pmc_now() + RETRY_INTERVAL);
}

static void accept_clients(void *data)
{
    struct pmc_listener *listener = data;

    for (int i = 0; i < ACCEPTS_A_TURN; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

        if (fd < 0) {
            if (errno == EAGAIN)
                listener->failing = false;
            else if (errno != ECONNABORTED)
                back_off(listener);
            return;
        }
        listener->accepted(listener->data, fd);
    }
}

/* Takes a socket that listens, or -1 with the error filled. */
static bool start(struct pmc_listener *listener, int fd, struct pmc_error *error)
{
    if (fd < 0)
        return false;
    listener->fd = fd;
    listener->watch = (struct pmc_watch){.ready = accept_clients, .data = listener};
    listener->retry = (struct pmc_timer){.fire = watch_again, .data = listener};
    if (pmc_loop_watch(listener->loop, fd, &listener->watch, error))
        return true;
    pmc_listener_close(listener);
    return false;
}

void pmc_listener_close(struct pmc_listener *listener)
{
    if (listener->path)
        unlink(listener->path);
    pmc_loop_schedule(listener->loop, &listener->retry, 0);
    close(listener->fd);
}

static int listen_on(const void *address, socklen_t length)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, STREAM, 0);

    if (fd < 0)
        return -1;
    /* Not SO_REUSEPORT, with which a second daemon would share the port in silence. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, address, length) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    close(fd);
    return -1;
}

static bool resolve(const char *address, const char *any, struct addrinfo **found,
                    struct pmc_error *error)
{
    static const char hint[] =
        "write --web.listen-address as 127.0.0.1:10762, [::1]:10762 or :10762";
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = strrchr(address, ':');
    bool bracketed = colon && address[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    uint64_t port;
    int status;

    if (!colon || !pmc_parse_u64(colon + 1, &port) || port == 0 || port > UINT16_MAX ||
        (!bracketed && strchr(address, ':') != colon))
        return pmc_fail(error, PMC_INVALID, hint, "\"%s\" is not an address and a port", address);
    const char *start = bracketed ? address + 1 : address;
    const char *end = bracketed ? colon - 1 : colon;
    snprintf(host, sizeof host, "%.*s", (int)(end - start), start);
    status = getaddrinfo(host[0] ? host : any, colon + 1, &wanted, found);
    return status == 0 || pmc_fail(error, PMC_INVALID, hint, "cannot resolve \"%s\": %s", address,
                                   gai_strerror(status));
}

bool pmc_listener_open_tcp(struct pmc_listener *listener, const char *address,
                           struct pmc_error *error)
{
    static const char *const any[] = {"::", "0.0.0.0"}; /* the second where IPv6 is off */
    int fd = -1;

    errno = EAFNOSUPPORT;
    for (size_t i = 0; i < PMC_COUNT(any) && fd < 0 && errno == EAFNOSUPPORT; i++) {
        struct addrinfo *found, *chosen;

        if (!resolve(address, any[i], &found, error))
            return false;
        /* Like Go's exporters, take a name's IPv4 address if it has one. */
        chosen = found;
        while (chosen->ai_family != AF_INET && chosen->ai_next)
            chosen = chosen->ai_next;
        fd = listen_on(chosen->ai_addr, chosen->ai_addrlen);
        if (fd < 0)
            pmc_error_set(
                error, PMC_CONFLICT,
                errno == EADDRINUSE
                    ? "stop the program that has it, or choose another --web.listen-address"
                    : "choose another --web.listen-address",
                "cannot listen on %s: %m", address);
        freeaddrinfo(found);
    }
    return start(listener, fd, error);
}

static bool clear_the_way(const struct sockaddr_un *address, struct pmc_error *error)
{
    const char *path = address->sun_path;
    struct stat status;
    bool stale;
    int probe;

    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return pmc_fail(error, PMC_CONFLICT, "move it, or choose another --control.socket",
                        "%s exists and is not a socket", path);
    probe = socket(AF_UNIX, STREAM, 0);
    stale = probe >= 0 && connect(probe, (const void *)address, sizeof *address) != 0 &&
            errno == ECONNREFUSED;
    if (probe >= 0)
        close(probe);
    if (!stale)
        return pmc_fail(error, PMC_CONFLICT, "stop it, or choose another --control.socket",
                        "%s is in use: another daemon is already listening there", path);
    unlink(path);
    return true;
}

/* Under /tmp, another user could have made the folder first, and would then own the socket. */
static bool folder_is_safe(struct sockaddr_un address, struct pmc_error *error)
{
    const char *folder = dirname(address.sun_path);
    struct stat status;

    if (geteuid() != 0 && strncmp(folder, PMC_SHARED_RUNTIME, strlen(PMC_SHARED_RUNTIME)) == 0 &&
        lstat(folder, &status) == 0 && status.st_uid != geteuid())
        return pmc_fail(error, PMC_CONFLICT, "set XDG_RUNTIME_DIR, or choose a --control.socket",
                        "%s belongs to another user", folder);
    return true;
}

bool pmc_listener_open_unix(struct pmc_listener *listener, const char *path,
                            struct pmc_error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    mode_t mask;
    int fd = -1;

    if (!path[0] || strlen(path) >= sizeof address.sun_path)
        return pmc_fail(error, PMC_INVALID, "choose a --control.socket of 1 to 107 bytes",
                        "\"%s\" cannot be a socket's path", path);
    memcpy(address.sun_path, path, strlen(path));

    mask = umask(0);
    pmc_make_parents(path, 0755); /* if this fails, bind says why */
    umask(0111);
    if (folder_is_safe(address, error) && clear_the_way(&address, error)) {
        fd = listen_on(&address, sizeof address);
        if (fd < 0)
            pmc_error_set(error, PMC_CONFLICT,
                          "choose a --control.socket that this user can create",
                          "cannot listen on %s: %m", path);
    }
    umask(mask);
    listener->path = path;
    return start(listener, fd, error);
}
