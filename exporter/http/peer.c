#include "peer.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pmc/duration.h"
#include "tcp_owner.h"

/* In nanoseconds: half of the daemon's time in the long run, which allows 2 s at a stretch. */
static const struct pmc_token_rate share_of_time = {.per_second = 0.5 * PMC_SECOND,
                                                    .burst = PMC_SECOND};

/* Once the table is full, the idle account that was served longest ago makes way. */
static struct pmc_account *find_account(struct pmc_accounts *accounts, const char *name)
{
    struct pmc_account *spare = NULL;

    for (size_t i = 0; i < accounts->count; i++) {
        struct pmc_account *account = &accounts->all[i];

        if (strcmp(account->name, name) == 0)
            return account;
        if (account->connections == 0 && (!spare || account->served_at < spare->served_at))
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

static struct pmc_account *find_users_account(struct pmc_accounts *accounts, uid_t uid)
{
    char name[INET6_ADDRSTRLEN];

    snprintf(name, sizeof name, "uid:%u", uid);
    return find_account(accounts, name);
}

static bool is_privileged(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

static struct pmc_account *identify_local(struct pmc_peer *peer, int fd,
                                          struct pmc_accounts *accounts)
{
    struct ucred credentials;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}))
        return NULL;
    peer->local = true;
    peer->pid = credentials.pid;
    peer->uid = credentials.uid;
    peer->privileged = is_privileged(peer->uid);
    peer->trusted = peer->privileged;
    snprintf(peer->name, sizeof peer->name, "uid:%u", peer->uid);
    return find_account(accounts, peer->trusted ? "admin" : peer->name);
}

/* Any user can take any loopback address, and Prometheus may well have the same one. */
static struct pmc_account *identify_loopback(struct pmc_peer *peer, int fd,
                                             struct pmc_accounts *accounts)
{
    uid_t owner;

    peer->loopback = true;
    if (!pmc_tcp_owner(fd, &owner)) {
        snprintf(peer->name, sizeof peer->name, "loopback:unknown");
        return find_account(accounts, peer->name);
    }
    peer->privileged = is_privileged(owner);
    snprintf(peer->name, sizeof peer->name, "loopback:uid:%u", owner);
    return find_users_account(accounts, owner);
}

/*
 * The same goes for the machine's other addresses. Root's connections keep theirs, since a proxy
 * that passes on its clients' addresses runs as root.
 */
static struct pmc_account *identify_by_address(struct pmc_peer *peer, int fd, int family,
                                               const void *address, struct pmc_accounts *accounts)
{
    uid_t owner;

    inet_ntop(family, address, peer->name, sizeof peer->name);
    if (pmc_tcp_owner(fd, &owner) && owner != 0)
        return find_users_account(accounts, owner);
    return find_account(accounts, peer->name);
}

static struct pmc_account *identify(struct pmc_peer *peer, int fd, struct pmc_accounts *accounts)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {0};
    const struct in6_addr *v6 = &address.v6.sin6_addr;
    const uint8_t *v4 = (const uint8_t *)&address.v4.sin_addr;

    if (getpeername(fd, &address.any, &(socklen_t){sizeof address}) != 0)
        return NULL;
    if (address.any.sa_family == AF_UNIX)
        return identify_local(peer, fd, accounts);
    if (address.any.sa_family == AF_INET6) {
        if (IN6_IS_ADDR_LOOPBACK(v6))
            return identify_loopback(peer, fd, accounts);
        if (!IN6_IS_ADDR_V4MAPPED(v6))
            return identify_by_address(peer, fd, AF_INET6, v6, accounts);
        v4 = &v6->s6_addr[12];
    }
    if (v4[0] == IN_LOOPBACKNET)
        return identify_loopback(peer, fd, accounts);
    return identify_by_address(peer, fd, AF_INET, v4, accounts);
}

bool pmc_peer_identify(struct pmc_peer *peer, int fd, struct pmc_accounts *accounts)
{
    peer->account = identify(peer, fd, accounts);
    return peer->account;
}

/* It is taken as of when the work began, since the share went on being earned meanwhile. */
void pmc_peer_charge(struct pmc_peer *peer, int64_t spent)
{
    pmc_tokens_take(&peer->account->time, share_of_time, pmc_now() - spent, (double)spent);
}

bool pmc_peer_check_time(const struct pmc_peer *peer, struct pmc_error *error)
{
    if (pmc_tokens_left(&peer->account->time, share_of_time, pmc_now()) >= 0)
        return true;
    return pmc_fail(error, PMC_TOO_MANY, "wait a moment, and call less often",
                    "the calls of %s have lately taken more than their share of the daemon's time",
                    peer->name);
}

bool pmc_peer_check_scrape(struct pmc_peer *peer, double per_second, bool by_status_page,
                           struct pmc_error *error)
{
    /* A second's worth may come at once, and one on schedule may come a tenth early. */
    const struct pmc_token_rate rate = {.per_second = per_second,
                                        .burst = PMC_MAX(per_second, 1.1)};
    struct pmc_account *account = peer->account;
    struct pmc_token_bucket *scrapes = by_status_page ? &account->page_scrapes : &account->scrapes;

    if (pmc_tokens_take_one(scrapes, rate, pmc_now()))
        return true;
    return pmc_fail(error, PMC_TOO_MANY, "scrape less often, or raise limits.scrapes_per_second",
                    "%s is scraping faster than the limit of %g a second", peer->name, per_second);
}
