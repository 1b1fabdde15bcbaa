#include "peer.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "owner.h"
#include "pmc/duration.h"

/* In the long run a peer gets one part in SHARE of the time; at a stretch, about BURST. */
#define SHARE 2
#define BURST (2 * PMC_SECOND)

enum { CROWD = 32, REST = 8 };

/* Anyone on this machine can use any loopback address, and Prometheus may well use the same. */
static bool identify_loopback(int fd, struct pmc_peer *peer)
{
    uid_t owner;

    peer->loopback = true;
    if (pmc_loopback_owner(fd, &owner))
        return snprintf(peer->name, sizeof peer->name, "loopback:uid:%u", owner) > 0;
    return snprintf(peer->name, sizeof peer->name, "loopback") > 0;
}

static bool identify(int fd, struct pmc_peer *peer, pid_t *pid)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {0};
    const uint8_t *v4 = (const uint8_t *)&address.v4.sin_addr;
    struct ucred credentials;

    if (getpeername(fd, &address.any, &(socklen_t){sizeof address}) != 0)
        return false;
    if (address.any.sa_family == AF_UNIX) {
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}))
            return false;
        *pid = credentials.pid;
        peer->local = true;
        peer->uid = credentials.uid;
        peer->trusted = peer->uid == 0 || peer->uid == geteuid();
        return snprintf(peer->name, sizeof peer->name, "uid:%u", peer->uid) > 0;
    }
    if (address.any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr)) {
        if (IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr))
            return identify_loopback(fd, peer);
        return inet_ntop(AF_INET6, &address.v6.sin6_addr, peer->name, sizeof peer->name);
    }
    if (address.any.sa_family == AF_INET6)
        v4 = &address.v6.sin6_addr.s6_addr[12];
    if (v4[0] == IN_LOOPBACKNET)
        return identify_loopback(fd, peer);
    return inet_ntop(AF_INET, v4, peer->name, sizeof peer->name);
}

struct pmc_peer *pmc_peer_of(struct pmc_peers *peers, int fd, pid_t *pid)
{
    struct pmc_peer found = {0}, *spare = NULL;

    if (!identify(fd, &found, pid))
        return NULL;
    for (struct pmc_peer *peer = peers->all; peer < peers->all + peers->count; peer++) {
        if (strcmp(peer->name, found.name) == 0)
            return peer;
        if (peer->connections == 0 && (!spare || peer->busy_until < spare->busy_until))
            spare = peer;
    }
    if (peers->count < PMC_PEER_LIMIT)
        spare = &peers->all[peers->count++];
    if (spare)
        *spare = found;
    return spare;
}

void pmc_peer_charge(struct pmc_peer *peer, int64_t spent)
{
    peer->busy_until = PMC_MAX(peer->busy_until, pmc_now() - spent) + SHARE * spent;
}

bool pmc_peer_check_time(const struct pmc_peer *peer, struct pmc_error *error)
{
    if (peer->busy_until - pmc_now() <= BURST)
        return true;
    return pmc_fail(error, PMC_TOO_MANY, "wait a moment, and call less often",
                    "the calls of %s have lately taken more than their share of the daemon's time",
                    peer->name);
}

bool pmc_peer_check_scrape(struct pmc_peer *peer, double rate, struct pmc_error *error)
{
    int64_t now = pmc_now(), interval;

    if (now < peer->rest_until)
        return pmc_fail(error, PMC_TOO_MANY, "scrape over fewer connections at once",
                        "a scrape on each connection of %s would hold up others for seconds",
                        peer->name);
    if (peer->connections > CROWD)
        peer->scrape_began = pmc_thread_time();
    if (rate <= 0)
        return true;
    interval = (int64_t)(PMC_SECOND / PMC_MAX(rate, 1e-6));
    /* A second's worth may come at once, and one on schedule may come a tenth early. */
    if (peer->scrape_time - now > PMC_MAX(PMC_SECOND - interval, interval / 10))
        return pmc_fail(error, PMC_TOO_MANY,
                        "scrape less often, or raise limits.scrapes_per_second",
                        "%s is scraping faster than the limit of %g a second", peer->name, rate);
    peer->scrape_time = PMC_MAX(peer->scrape_time, now) + interval;
    return true;
}

/* Connections are served in turn, so one peer's crowd of them could keep everyone waiting. */
void pmc_peer_scraped(struct pmc_peer *peer)
{
    /* CPU time, since a source that hangs is not the peer's doing. */
    int64_t cost = peer->connections > CROWD ? pmc_thread_time() - peer->scrape_began : 0;

    if ((int64_t)peer->connections * cost > BURST)
        peer->rest_until = pmc_now() + REST * cost;
}
