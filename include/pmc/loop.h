/*
 * The event loop. The daemon does its work on one thread, this loop's, so nothing needs a lock
 * unless its header says so. Watches and timers are embedded in their owners, start zeroed but for
 * their callbacks, and may be removed or freed from any callback.
 */
#pragma once

#include <sys/queue.h>

#include "pmc/error.h"

struct pmc_loop;

struct pmc_watch {
    void (*ready)(void *data); /* the descriptor is readable or hung up; level-triggered */
    void *data;
};

struct pmc_timer {
    void (*fire)(void *data);
    void *data;
    int64_t due; /* on pmc_now's clock; 0 while not set */

    /* The loop's: `from` is whichever pointer leads here. */
    struct pmc_timer *child, *sibling, **from;
};

struct pmc_loop *pmc_loop_new(struct pmc_error *error);
void pmc_loop_free(struct pmc_loop *loop);

/* The watch must stay where it is until the descriptor is unwatched or closed. */
bool pmc_loop_watch(struct pmc_loop *loop, int fd, struct pmc_watch *watch,
                    struct pmc_error *error);
void pmc_loop_unwatch(struct pmc_loop *loop, int fd);

/* Sets or moves a timer, which fires once, in logarithmic time. A `due` of 0 cancels it. */
void pmc_loop_schedule(struct pmc_loop *loop, struct pmc_timer *timer, int64_t due);

/* The seconds left, rounded up, as a new JSON number; NULL for a timer that is not set. */
json_t *pmc_timer_json(const struct pmc_timer *timer);

/* Sleeps until there is something to do, and does it. */
void pmc_loop_turn(struct pmc_loop *loop);
