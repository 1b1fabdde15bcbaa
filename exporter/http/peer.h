/*
 * The other end of a connection, and the account of what it costs. A local user has one account,
 * on the control socket and on loopback alike, and so has a remote address.
 */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "pmc/error.h"

struct pmc_account {
    char name[INET6_ADDRSTRLEN];
    size_t connections;
    size_t weight;      /* the memory of its connections, real and notional */
    int64_t busy_until; /* when the time spent on it will have been made up for */
    /* For pmc_rate_allows: apart, so that an open status page costs Prometheus no scrape. */
    int64_t scrapes_due, page_scrapes_due;
};

enum { PMC_ACCOUNT_LIMIT = 1024 }; /* more than there can be connections */

struct pmc_accounts {
    size_t count;
    struct pmc_account all[PMC_ACCOUNT_LIMIT];
};

struct pmc_peer {
    char name[INET6_ADDRSTRLEN]; /* "uid:1234", "loopback:uid:1234", or the address */
    bool local;                  /* on the control socket */
    bool loopback;
    bool trusted; /* root or our own user on the control socket: never turned away */
    uid_t uid;    /* of a local peer */
    pid_t pid;    /* likewise */
    struct pmc_account *account;
};

/* Fills a zeroed peer from an accepted socket. False if the kernel will not say who it is. */
bool pmc_peer_identify(struct pmc_peer *peer, int fd, struct pmc_accounts *accounts);

/* Counts time that was just spent against the peer. */
void pmc_peer_charge(struct pmc_peer *peer, int64_t spent);
/* Refuses a peer that has lately had more than its share of the daemon's time. */
bool pmc_peer_check_time(const struct pmc_peer *peer, struct pmc_error *error);

/* Counts a scrape, or refuses it, as for coming faster than `rate` a second. 0 is no limit. */
bool pmc_peer_check_scrape(struct pmc_peer *peer, double rate, bool by_status_page,
                           struct pmc_error *error);
/* Charges for a scrape that was let through. */
void pmc_peer_charge_scrape(struct pmc_peer *peer, int64_t spent);

/* Allows and counts one request in each `interval`, up to `early` before it is `due`. */
bool pmc_rate_allows(int64_t *due, int64_t interval, int64_t early);
