/*
 * The other end of a connection, and the account of what it has had. A user of this machine has one
 * account, on the control socket and over TCP alike, and so has a remote address.
 */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "pmc/error.h"
#include "pmc/token_bucket.h"

struct pmc_account {
    char name[INET6_ADDRSTRLEN];
    size_t connections;
    size_t weight;      /* of its connections together; see connection.h */
    int64_t served_at;  /* its latest request of any kind */
    int64_t scraped_at; /* its latest paced scrape */
    struct pmc_token_bucket time;
    /* Apart, so that an open status page never has a scrape of Prometheus's refused. */
    struct pmc_token_bucket scrapes, page_scrapes;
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
    bool privileged; /* root or our own user, on either of those: its scrapes are not paced */
    bool trusted;    /* privileged and local: never queued or turned away */
    uid_t uid;       /* of a local peer */
    pid_t pid;       /* likewise */
    struct pmc_account *account;
};

/* Fills a zeroed peer from an accepted socket. False if the kernel will not say who it is. */
bool pmc_peer_identify(struct pmc_peer *peer, int fd, struct pmc_accounts *accounts);

/* Counts time that was just spent against the peer. */
void pmc_peer_charge(struct pmc_peer *peer, int64_t spent);
/* Refuses a peer that has lately had more than its share of the daemon's time. */
bool pmc_peer_check_time(const struct pmc_peer *peer, struct pmc_error *error);

/* Counts a scrape, or refuses it for coming faster than limits.scrapes_per_second. */
bool pmc_peer_check_scrape(struct pmc_peer *peer, double per_second, bool by_status_page,
                           struct pmc_error *error);
