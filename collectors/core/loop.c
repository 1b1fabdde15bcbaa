#include "pmc/loop.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "pmc/duration.h"

struct pmc_loop {
    int epoll;
    struct pmc_timer *soonest; /* the root of a pairing heap, which never has to allocate */
};

struct pmc_loop *pmc_loop_new(struct pmc_error *error)
{
    struct pmc_loop *loop = calloc(1, sizeof *loop);

    if (!loop || (loop->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0) {
        pmc_error_set(error, PMC_INTERNAL, "check the limits on memory and descriptors",
                      "cannot make the event loop: %m");
        free(loop);
        return NULL;
    }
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

static void attach(struct pmc_timer **from, struct pmc_timer *timer)
{
    *from = timer;
    if (timer)
        timer->from = from;
}

/* Joins two heaps, either of which may be empty. The new root's sibling is left for the caller. */
static struct pmc_timer *meld(struct pmc_timer *first, struct pmc_timer *second)
{
    if (!first || !second)
        return first ? first : second;
    if (second->due < first->due)
        return meld(second, first);
    attach(&second->sibling, first->child);
    attach(&first->child, second);
    return first;
}

/* Two passes, in pairs and then from the back, keep the heap's cost logarithmic. */
static struct pmc_timer *meld_siblings(struct pmc_timer *rest)
{
    struct pmc_timer *pairs = NULL, *root = NULL;

    while (rest) {
        struct pmc_timer *pair = rest, *second = pair->sibling;

        rest = second ? second->sibling : NULL;
        pair = meld(pair, second);
        pair->sibling = pairs;
        pairs = pair;
    }
    for (; pairs; pairs = rest) {
        rest = pairs->sibling;
        root = meld(root, pairs);
    }
    return root;
}

static void add_to_heap(struct pmc_loop *loop, struct pmc_timer *heap)
{
    attach(&loop->soonest, meld(loop->soonest, heap));
    if (loop->soonest)
        loop->soonest->sibling = NULL;
}

void pmc_loop_schedule(struct pmc_loop *loop, struct pmc_timer *timer, int64_t due)
{
    if (timer->due) {
        attach(timer->from, timer->sibling);
        add_to_heap(loop, meld_siblings(timer->child));
    }
    timer->due = due;
    timer->child = NULL;
    if (due)
        add_to_heap(loop, timer);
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
    struct pmc_timer *timer = loop->soonest;
    struct epoll_event event;

    if (epoll_wait(loop->epoll, &event, 1, timer ? milliseconds_until(timer) : -1) == 1) {
        const struct pmc_watch *watch = event.data.ptr;

        watch->ready(watch->data);
    }
    timer = loop->soonest;
    if (timer && timer->due <= pmc_now()) {
        pmc_loop_schedule(loop, timer, 0);
        timer->fire(timer->data);
    }
}
