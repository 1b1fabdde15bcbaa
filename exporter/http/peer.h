/*
 * The other ends of connections: a user on the control socket or on loopback, or an address. What
 * each costs is kept across its connections, so that none can crowd out the rest.
 */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "pmc/error.h"

struct pmc_peer {
    char name[INET6_ADDRSTRLEN]; /* "uid:1234", "loopback:uid:1234", or the address */
    bool local;                  /* on the control socket */
    bool loopback;
    bool trusted; /* root or our own user on the control socket: never turned away */
    uid_t uid;

    size_t connections;
    size_t weight;        /* the memory of its connections, real and notional */
    int64_t busy_until;   /* when the time spent on it will have been made up for */
    int64_t scrape_time;  /* when the scrapes that it made would all have been due */
    int64_t scrape_began; /* on the thread's clock; kept only while it has a crowd of connections */
    int64_t rest_until;   /* until when that crowd's scrapes are refused */
};

enum { PMC_PEER_LIMIT = 1024 }; /* more than there can be connections */

struct pmc_peers {
    size_t count;
    struct pmc_peer all[PMC_PEER_LIMIT];
};

/* The peer of an accepted socket, and its process if it is local. NULL if the kernel won't say. */
struct pmc_peer *pmc_peer_of(struct pmc_peers *peers, int fd, pid_t *pid);

/* Counts time that was just spent against the peer. */
void pmc_peer_charge(struct pmc_peer *peer, int64_t spent);
/* Refuses a peer that has lately had more than its share of the daemon's time. */
bool pmc_peer_check_time(const struct pmc_peer *peer, struct pmc_error *error);
/* Counts a scrape, or refuses it for coming faster than `rate` a second. 0 is no limit. */
bool pmc_peer_check_scrape(struct pmc_peer *peer, double rate, struct pmc_error *error);
/* Ends a scrape that was let through. */
void pmc_peer_scraped(struct pmc_peer *peer);
