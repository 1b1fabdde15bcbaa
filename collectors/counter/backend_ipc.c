/*
 * The back end of the defaults. Each CPU has one pair for instructions and cycles, which all its
 * handles read and which is open only while one of them runs. Where the CPU has a free-running
 * register for either, the pair uses that, and leaves the counter to others.
 */
#include <errno.h>
#include <stdlib.h>

#include "backend.h"
#include "module.h"
#include "pmc/kernel.h"

static const char *const counted_names[PMC_PAIR] = {"instructions", "cycles"};
static const char *const free_running_names[PMC_PAIR] = {"msr/irperf/", "msr/aperf/"};

struct pmc_ipc_pair {
    struct perf_event_attr attrs[PMC_PAIR];
    struct pmc_set_event events[PMC_PAIR];
    struct pmc_set set;
    struct pmc_counter counter;
    size_t users;
    unsigned closings; /* by its CPU going offline; under the counters' lock */
};

struct ipc_handle {
    struct pmc_handle handle;
    const struct pmc_set *set;
    int cpu;
    struct pmc_ipc_pair *pair; /* while it runs */
    unsigned closings;
    /* The pair's totals when last looked at, and their growth that is yet to be handed over. */
    struct ipc_counts {
        uint64_t enabled, running, values[PMC_PAIR];
    } seen, unread;
    unsigned news;
};

bool pmc_ipc_encodings(struct pmc_catalogue *catalogue, unsigned levels, int cpu,
                       struct pmc_encoding encodings[PMC_PAIR], struct pmc_error *error)
{
    for (size_t i = 0; i < PMC_PAIR; i++) {
        struct pmc_event *event = pmc_event_resolve(catalogue, counted_names[i], levels, error);
        if (!event)
            return false;

        encodings[i] = event->encodings[0];
        for (size_t other = 1; other < event->count; other++) {
            struct pmc_cpus cpus;

            pmc_pmu_cpus(catalogue, event->encodings[other].pmu, &cpus);
            if (pmc_cpus_has(&cpus, cpu))
                encodings[i] = event->encodings[other];
        }
        free(event);
    }
    return true;
}

/* sysfs also lists a register that is switched off, so count this thread with it for a moment. */
static bool advances(const struct pmc_event *event)
{
    int fd = pmc_perf_open(&event->encodings[0].attr, 0, -1, -1, 0);
    uint64_t count = 0;

    if (fd < 0)
        return false;
    pmc_perf_read(fd, &count, sizeof count);
    pmc_perf_close(fd);
    return count > 0;
}

static struct pmc_event *const *free_running(struct pmc_counters *counters)
{
    for (size_t i = 0; !counters->looked_for_free_running && i < PMC_PAIR; i++) {
        struct pmc_error absent;
        struct pmc_event *event =
            pmc_event_resolve(counters->catalogue, free_running_names[i], PMC_LEVEL_ALL, &absent);

        if (event && advances(event))
            counters->free_running[i] = event;
        else
            free(event);
    }
    counters->looked_for_free_running = true;
    return counters->free_running;
}

json_t *pmc_ipc_source(struct pmc_counters *counters)
{
    json_t *source = json_object();

    for (size_t i = 0; i < PMC_PAIR; i++)
        json_object_set_new(
            source, counted_names[i],
            json_string(free_running(counters)[i] ? free_running_names[i] : counted_names[i]));
    return source;
}

static struct pmc_ipc_pair *new_pair(const struct pmc_set *wanted)
{
    struct pmc_event *const *better = free_running(wanted->counters);
    struct pmc_ipc_pair *pair = calloc(1, sizeof *pair);

    if (!pair)
        return NULL;
    for (size_t i = 0; i < PMC_PAIR; i++) {
        pair->attrs[i] = better[i] ? better[i]->encodings[0].attr : *wanted->events[i].attr;
        pair->events[i].attr = &pair->attrs[i];
        pair->events[i].width = better[i] ? better[i]->encodings[0].width : 0;
    }
    pair->set = (struct pmc_set){
        .counters = wanted->counters,
        .backend = &pmc_perf_backend,
        .pmu = better[0] && better[1] ? better[0]->encodings[0].pmu : wanted->pmu,
        .events = pair->events,
        .count = PMC_PAIR,
        .sampled = true, /* as some of its users may be */
    };
    pair->counter.set = &pair->set;
    return pair;
}

static void let_go(struct ipc_handle *self)
{
    struct pmc_ipc_pair *pair = self->pair;
    int cause = errno;

    self->pair = NULL;
    if (pair && --pair->users == 0) {
        pmc_counter_clear(&pair->counter);
        self->set->counters->ipc_pairs[self->cpu] = NULL;
        free(pair);
    }
    errno = cause;
}

static void catch_up(struct ipc_handle *self)
{
    struct pmc_ipc_pair *pair = self->pair;
    const struct pmc_totals *row = pair->counter.rows->ahead;

    pmc_set_lock(&pair->set);
    unsigned news = pmc_counter_gather(&pair->counter, pair->counter.rows, true);
    struct ipc_counts now = {
        row->enabled.now, row->running.now, {row->events[0].raw.now, row->events[1].raw.now}};

    self->news |= news | (self->closings != pair->closings ? PMC_READ_CLOSED : 0);
    pmc_set_unlock(&pair->set);

    self->unread.enabled += now.enabled - self->seen.enabled;
    self->unread.running += now.running - self->seen.running;
    for (size_t i = 0; i < PMC_PAIR; i++)
        self->unread.values[i] += now.values[i] - self->seen.values[i];
    self->seen = now;
}

/* On failure errno says why. */
static bool take_hold(struct ipc_handle *self, size_t *culprit)
{
    struct pmc_ipc_pair **slot = &self->set->counters->ipc_pairs[self->cpu];
    struct ipc_counts unread = self->unread;

    *culprit = PMC_PAIR;
    if (!*slot && !(*slot = new_pair(self->set)))
        return false;
    struct pmc_ipc_pair *pair = self->pair = *slot;
    struct pmc_totals *row = pmc_counter_row(&pair->counter, self->cpu, 0);
    pair->users++;

    /* What the pair counted before now is not this handle's. */
    self->news = 0;
    self->closings = pair->closings;
    if (row)
        catch_up(self);
    if (self->news & PMC_READ_CLOSED) {
        pmc_set_lock(&pair->set);
        pair->closings++;
        pmc_set_unlock(&pair->set);
        pmc_counter_detach(&pair->counter, row, 0);
    }
    self->unread = unread;
    self->news = 0;
    self->closings = pair->closings;
    if (row && (row->handles ||
                pmc_counter_attach(&pair->counter, row, (struct pmc_perf_target){0}, culprit)))
        return true;
    let_go(self);
    return false;
}

static size_t descriptors(const struct pmc_set *set, struct pmc_perf_target target)
{
    return pmc_perf_backend.descriptors(set, target);
}

/* The pair is tried now, so that a refusal is heard by the one who can report it. */
static struct pmc_handle *open_handle(const struct pmc_set *set, struct pmc_perf_target target,
                                      size_t *culprit)
{
    struct ipc_handle *self = malloc(sizeof *self);

    *culprit = set->count;
    if (!self)
        return NULL;
    *self = (struct ipc_handle){.set = set, .cpu = target.cpu};
    if (!take_hold(self, culprit)) {
        free(self);
        return NULL;
    }
    let_go(self);
    return &self->handle;
}

static void run(struct pmc_handle *handle, enum pmc_set_state state)
{
    struct ipc_handle *self = (struct ipc_handle *)handle;
    size_t culprit;

    if (state == PMC_SET_OFF && self->pair) {
        catch_up(self);
        let_go(self);
    } else if (state != PMC_SET_OFF && !self->pair) {
        if (!take_hold(self, &culprit))
            self->news = PMC_READ_CLOSED;
        else if (!self->pair->counter.running)
            pmc_counter_run(&self->pair->counter, true);
    }
}

static unsigned read_handle(struct pmc_handle *handle, struct pmc_delta *delta)
{
    struct ipc_handle *self = (struct ipc_handle *)handle;

    if (self->pair)
        catch_up(self);
    delta->enabled += self->unread.enabled;
    delta->running += self->unread.running;
    for (size_t i = 0; i < PMC_PAIR; i++)
        delta->values[i] += self->unread.values[i];
    self->unread = (struct ipc_counts){0};

    unsigned news = self->news;
    self->news = 0;
    return news;
}

static void close_handle(struct pmc_handle *handle)
{
    let_go((struct ipc_handle *)handle);
    free(handle);
}

const struct pmc_backend pmc_ipc_backend = {
    .descriptors = descriptors,
    .open = open_handle,
    .run = run,
    .read = read_handle,
    .close = close_handle,
    .indirect = true,
};
