#include "pmc/loop.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "pmc/duration.h"

struct pmc_loop {
    int epoll;
    TAILQ_HEAD(, pmc_timer) timers; /* soonest first */
};

struct pmc_loop *pmc_loop_new(struct pmc_error *error)
{
    struct pmc_loop *loop = malloc(sizeof *loop);

    if (!loop || (loop->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0) {
        pmc_error_set(error, PMC_INTERNAL, "check the limits on memory and descriptors",
                      "cannot make the event loop: %m");
        free(loop);
        return NULL;
    }
    TAILQ_INIT(&loop->timers);
    return loop;
}

void pmc_loop_free(struct pmc_loop *loop)
{
    if (loop)
        close(loop->epoll);
    free(loop);
}

bool pmc_loop_watch(struct pmc_loop *loop, int fd, struct pmc_watch *watch, struct pmc_error *error)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watch};

    if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event) != 0)
        return pmc_fail(error, PMC_LIMIT, "raise the sysctl fs.epoll.max_user_watches",
                        "cannot watch a descriptor: %m");
    return true;
}

void pmc_loop_unwatch(struct pmc_loop *loop, int fd)
{
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, fd, NULL);
}

void pmc_loop_schedule(struct pmc_loop *loop, struct pmc_timer *timer, int64_t due)
{
    struct pmc_timer *later;

    if (timer->due)
        TAILQ_REMOVE(&loop->timers, timer, link);
    timer->due = due;
    if (!due)
        return;
    TAILQ_FOREACH(later, &loop->timers, link) {
        if (later->due > due) {
            TAILQ_INSERT_BEFORE(later, timer, link);
            return;
        }
    }
    TAILQ_INSERT_TAIL(&loop->timers, timer, link);
}

json_t *pmc_timer_json(const struct pmc_timer *timer)
{
    int64_t left = PMC_MAX(timer->due - pmc_now(), 0);

    return timer->due ? json_integer((left + PMC_SECOND - 1) / PMC_SECOND) : NULL;
}

static int milliseconds_until(const struct pmc_timer *timer)
{
    int64_t left = (timer->due - pmc_now() + PMC_MILLISECOND - 1) / PMC_MILLISECOND;

    return (int)PMC_MAX(0, PMC_MIN(left, INT_MAX));
}

/* One event and one timer a turn: no batch can hold a freed watch, and neither starves. */
void pmc_loop_turn(struct pmc_loop *loop)
{
    struct pmc_timer *timer = TAILQ_FIRST(&loop->timers);
    struct epoll_event event;

    if (epoll_wait(loop->epoll, &event, 1, timer ? milliseconds_until(timer) : -1) == 1) {
        const struct pmc_watch *watch = event.data.ptr;

        watch->ready(watch->data);
    }
    timer = TAILQ_FIRST(&loop->timers);
    if (timer && timer->due <= pmc_now()) {
        pmc_loop_schedule(loop, timer, 0);
        timer->fire(timer->data);
    }
}
