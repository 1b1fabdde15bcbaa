#include "tracepoint_refs.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

#include "pmc/kernel.h"

#define CLOSING_TIME (250 * PMC_MILLISECOND)

/* Long enough for a new daemon to take the same tracepoints, after which a close costs nothing. */
enum { HOLDING_SECONDS = 15 };

struct pmc_tracepoint {
    uint64_t id;
    size_t refs;
    int cpu;
    struct perf_event_mmap_page *page;
    UT_hash_handle hh;
};

static int open_event(uint64_t id, int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_TRACEPOINT, .config = id, .disabled = 1};

    return pmc_perf_open(&attr, -1, cpu, -1, 0);
}

static struct pmc_tracepoint *open_tracepoint(uint64_t id, int cpu)
{
    int fd = open_event(id, cpu);
    if (fd < 0)
        return NULL;

    struct pmc_tracepoint *tracepoint = calloc(1, sizeof *tracepoint);
    if (tracepoint && (tracepoint->page = pmc_perf_map(fd, sysconf(_SC_PAGESIZE)))) {
        tracepoint->id = id;
        tracepoint->cpu = cpu;
    } else {
        free(tracepoint);
        tracepoint = NULL;
    }
    pmc_perf_close(fd);
    return tracepoint;
}

static void close_tracepoint(struct pmc_tracepoint *tracepoint)
{
    pmc_perf_unmap(tracepoint->page, sysconf(_SC_PAGESIZE));
    free(tracepoint);
}

void pmc_tracepoint_ref(struct pmc_tracepoints *tracepoints, struct pmc_tracepoint_refs *refs,
                        const struct perf_event_attr *event, int cpu)
{
    struct pmc_tracepoint **held, *tracepoint;
    uint64_t id = event->config;

    if (event->type != PERF_TYPE_TRACEPOINT ||
        !(held = reallocarray(refs->held, refs->count + 1, sizeof *held)))
        return;
    refs->held = held;

    pthread_mutex_lock(&tracepoints->lock);
    HASH_FIND(hh, tracepoints->by_id, &id, sizeof id, tracepoint);
    if (!tracepoint && (tracepoint = open_tracepoint(id, cpu)))
        HASH_ADD(hh, tracepoints->by_id, id, sizeof id, tracepoint);
    if (tracepoint) {
        tracepoint->refs++;
        refs->held[refs->count++] = tracepoint;
    }
    pthread_mutex_unlock(&tracepoints->lock);
}

static struct pmc_tracepoint *take_unused(struct pmc_tracepoints *tracepoints)
{
    pthread_mutex_lock(&tracepoints->lock);
    struct pmc_tracepoint *tracepoint = tracepoints->by_id;
    while (tracepoint && tracepoint->refs)
        tracepoint = tracepoint->hh.next;
    if (tracepoint)
        HASH_DEL(tracepoints->by_id, tracepoint);
    else
        tracepoints->busy = false;
    pthread_mutex_unlock(&tracepoints->lock);
    return tracepoint;
}

/*
 * Each close holds the kernel's lock on all tracepoints, which the loop needs to look one up, to
 * open it or to close it. So leave that free half the time.
 */
static void *close_unused(void *tracepoints)
{
    pthread_setname_np(pthread_self(), "pmc-reaper");
    for (struct pmc_tracepoint *tracepoint; (tracepoint = take_unused(tracepoints));) {
        int64_t began = pmc_now();

        close_tracepoint(tracepoint);
        usleep((pmc_now() - began) / PMC_MICROSECOND);
    }
    return NULL;
}

static void join(struct pmc_tracepoints *tracepoints)
{
    if (tracepoints->joinable)
        pthread_join(tracepoints->thread, NULL);
    tracepoints->joinable = false;
}

/* Where no thread can be had, the tracepoints wait for the next call. */
void pmc_tracepoint_unref_all(struct pmc_tracepoints *tracepoints, struct pmc_tracepoint_refs *refs)
{
    bool any_unused = false;

    pthread_mutex_lock(&tracepoints->lock);
    for (size_t i = 0; i < refs->count; i++)
        any_unused |= --refs->held[i]->refs == 0;
    if (any_unused && !tracepoints->busy) {
        join(tracepoints);
        tracepoints->busy = tracepoints->joinable =
            pthread_create(&tracepoints->thread, NULL, close_unused, tracepoints) == 0;
    }
    pthread_mutex_unlock(&tracepoints->lock);
    free(refs->held);
    *refs = (struct pmc_tracepoint_refs){0};
}

/* A child inherits descriptors, but not these mappings. Our own events are then not the last. */
static void hand_over(struct pmc_tracepoint *unused)
{
    size_t count = 0;
    sigset_t none;
    int *fds;

    for (const struct pmc_tracepoint *tracepoint = unused; tracepoint;
         tracepoint = tracepoint->hh.next)
        count++;
    if (!(fds = calloc(count, sizeof *fds)))
        return;
    for (size_t i = 0; i < count; i++, unused = unused->hh.next)
        fds[i] = open_event(unused->id, unused->cpu);
    if (fork() == 0) {
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            close(fd);
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        sleep(HOLDING_SECONDS);
        _exit(EXIT_SUCCESS);
    }
    while (count--)
        if (fds[count] >= 0)
            pmc_perf_close(fds[count]);
    free(fds);
}

void pmc_tracepoints_end(struct pmc_tracepoints *tracepoints)
{
    int64_t deadline = pmc_now() + CLOSING_TIME;
    struct pmc_tracepoint *unused;

    pthread_mutex_lock(&tracepoints->lock);
    unused = tracepoints->by_id;
    HASH_CLEAR(hh, tracepoints->by_id);
    pthread_mutex_unlock(&tracepoints->lock);
    join(tracepoints);

    for (struct pmc_tracepoint *tracepoint = unused, *next; tracepoint; tracepoint = next) {
        if (pmc_now() > deadline) {
            hand_over(tracepoint);
            deadline = INT64_MAX;
        }
        next = tracepoint->hh.next;
        close_tracepoint(tracepoint);
    }
}
