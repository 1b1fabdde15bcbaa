#include "peer.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "loopback.h"
#include "pmc/duration.h"

/* In the long run a peer gets one part in SHARE of the time; at a stretch, about BURST. */
#define SHARE 2
#define BURST (2 * PMC_SECOND)

#define LOOPBACK "loopback:"

enum { MANY_CONNECTIONS = 32 };

/* Anyone on this machine can use any loopback address, and Prometheus may well use the same. */
static bool identify_loopback(int fd, struct pmc_peer *peer)
{
    uid_t owner;

    peer->loopback = true;
    if (pmc_loopback_owner(fd, &owner))
        return snprintf(peer->name, sizeof peer->name, LOOPBACK "uid:%u", owner) > 0;
    return snprintf(peer->name, sizeof peer->name, LOOPBACK "unknown") > 0;
}

static bool identify(int fd, struct pmc_peer *peer)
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
        peer->local = true;
        peer->pid = credentials.pid;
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

/* Once the table is full, the idle account that owes the least makes way. */
static struct pmc_account *find_account(struct pmc_accounts *accounts, const char *name)
{
    struct pmc_account *spare = NULL;

    for (size_t i = 0; i < accounts->count; i++) {
        struct pmc_account *account = &accounts->all[i];

        if (strcmp(account->name, name) == 0)
            return account;
        if (account->connections == 0 && (!spare || account->busy_until < spare->busy_until))
            spare = account;
    }
    if (accounts->count < PMC_ACCOUNT_LIMIT)
        spare = &accounts->all[accounts->count++];
    if (spare) {
        *spare = (struct pmc_account){0};
        snprintf(spare->name, sizeof spare->name, "%s", name);
    }
    return spare;
}

bool pmc_peer_identify(struct pmc_peer *peer, int fd, struct pmc_accounts *accounts)
{
    if (identify(fd, peer))
        peer->account = find_account(
            accounts,
            peer->trusted ? "admin" : peer->name + (peer->loopback ? strlen(LOOPBACK) : 0));
    return peer->account;
}

static bool is_over_share(const struct pmc_account *account)
{
    return account->busy_until - pmc_now() > BURST;
}

void pmc_peer_charge(struct pmc_peer *peer, int64_t spent)
{
    struct pmc_account *account = peer->account;

    account->busy_until = PMC_MAX(account->busy_until, pmc_now() - spent) + SHARE * spent;
}

bool pmc_peer_check_time(const struct pmc_peer *peer, struct pmc_error *error)
{
    return !is_over_share(peer->account) ||
           pmc_fail(error, PMC_TOO_MANY, "wait a moment, and call less often",
                    "the calls of %s have lately taken more than their share of the daemon's time",
                    peer->name);
}

bool pmc_rate_allows(int64_t *due, int64_t interval, int64_t early)
{
    int64_t now = pmc_now();

    if (*due - now > early)
        return false;
    *due = PMC_MAX(*due, now) + interval;
    return true;
}

bool pmc_peer_check_scrape(struct pmc_peer *peer, double rate, bool by_status_page,
                           struct pmc_error *error)
{
    int64_t interval = (int64_t)(PMC_SECOND / PMC_MAX(rate, 1e-6));
    struct pmc_account *account = peer->account;

    /* However long its scrapes take, a Prometheus has few connections and is never refused. */
    if (account->connections > MANY_CONNECTIONS && !pmc_peer_check_time(peer, error))
        return false;
    /* A second's worth may come at once, and one on schedule may come a tenth early. */
    return rate <= 0 ||
           pmc_rate_allows(by_status_page ? &account->page_scrapes_due : &account->scrapes_due,
                           interval, PMC_MAX(PMC_SECOND - interval, interval / 10)) ||
           pmc_fail(error, PMC_TOO_MANY, "scrape less often, or raise limits.scrapes_per_second",
                    "%s is scraping faster than the limit of %g a second", peer->name, rate);
}

void pmc_peer_charge_scrape(struct pmc_peer *peer, int64_t spent)
{
    /* A source that hangs is not the peer's doing, and a debt that nothing refuses must not grow.
     */
    if (!is_over_share(peer->account))
        pmc_peer_charge(peer, PMC_MIN(spent, BURST / 4));
}
