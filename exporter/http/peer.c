#include "peer.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pmc/duration.h"

/* In the long run a peer gets one part in SHARE of the time; at a stretch, about BURST. */
#define SHARE 2
#define BURST (2 * PMC_SECOND)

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
        peer->loopback = IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
        return inet_ntop(AF_INET6, &address.v6.sin6_addr, peer->name, sizeof peer->name);
    }
    if (address.any.sa_family == AF_INET6)
        v4 = &address.v6.sin6_addr.s6_addr[12];
    peer->loopback = v4[0] == IN_LOOPBACKNET;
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
        if (peer->weight == 0 && (!spare || peer->busy_until < spare->busy_until))
            spare = peer;
    }
    if (peers->count < PMC_PEER_LIMIT)
        spare = &peers->all[peers->count++];
    if (spare)
        *spare = found;
    return spare;
}

void pmc_peer_charge(struct pmc_peer *peer, int64_t began)
{
    peer->busy_until = PMC_MAX(peer->busy_until, began) + SHARE * (pmc_now() - began);
}

bool pmc_peer_check_time(const struct pmc_peer *peer, struct pmc_error *error)
{
    if (peer->busy_until - pmc_now() <= BURST)
        return true;
    return pmc_fail(error, PMC_TOO_MANY, "wait a moment, and call less often",
                    "the calls of %s have lately taken more than half of the daemon's time",
                    peer->name);
}

bool pmc_peer_check_scrape(struct pmc_peer *peer, double rate, struct pmc_error *error)
{
    int64_t now, interval;

    if (rate <= 0)
        return true;
    now = pmc_now();
    interval = (int64_t)(PMC_SECOND / PMC_MAX(rate, 1e-6));
    /* A second's worth may come at once, and one on schedule may come a tenth early. */
    if (peer->scrape_time - now > PMC_MAX(PMC_SECOND - interval, interval / 10))
        return pmc_fail(error, PMC_TOO_MANY,
                        "scrape less often, or raise limits.scrapes_per_second",
                        "%s is scraping faster than the limit of %g a second", peer->name, rate);
    peer->scrape_time = PMC_MAX(peer->scrape_time, now) + interval;
    return true;
}
