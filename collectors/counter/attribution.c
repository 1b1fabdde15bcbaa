#include "attribution.h"

#include <stdlib.h>

#include "columns.h"
#include "counters.h"
#include "drain.h"

#define NOT_COUNTED UINT64_MAX

struct pmc_attribution_user {
    struct pmc_attribution *attribution;
    const struct pmc_counter *counter; /* NULL for waits */
    struct pmc_columns *columns;       /* the counter's */
    const struct pmc_cpus *cpus;       /* of the waits */
    bool running;
    LIST_ENTRY(pmc_attribution_user) link; /* among those that run */
    uint64_t scopes[];                     /* by CPU */
};

struct pmc_attribution {
    struct pmc_counters *counters;
    struct pmc_bpf *bpf;
    struct pmc_attribution_sink sink;
    struct pmc_column_list columns;
    LIST_HEAD(, pmc_attribution_user) running;

    size_t width;
    unsigned table; /* the one that the CPUs add to */
    uint64_t waits_epoch, epochs;
    uint64_t lost_rows;
    bool install_failed; /* since the last drain */
    bool queued;
    int64_t flushed;

    struct attributed_cpu {
        bool counting;
        int key_cpu;
    } cpus[];
};

struct pmc_attribution *pmc_attribution_new(struct pmc_counters *counters, struct pmc_bpf *bpf,
                                            struct pmc_attribution_sink sink)
{
    struct pmc_attribution *attribution =
        calloc(1, sizeof *attribution + counters->cpu_count * sizeof *attribution->cpus);

    if (!attribution)
        return NULL;
    *attribution = (struct pmc_attribution){counters, bpf, sink, .width = PMC_BPF_FIRST_EVENT};
    counters->attribution = attribution;
    return attribution;
}

void pmc_attribution_free(struct pmc_attribution *attribution)
{
    if (attribution)
        attribution->counters->attribution = NULL;
    free(attribution);
}

static bool flush(const struct pmc_attribution *attribution, int cpu)
{
    struct pmc_bpf_flush mode = {
        .cpu = cpu,
        .counting = attribution->cpus[cpu].counting,
        .width = attribution->width,
        .table = attribution->table,
        .key_cpu = attribution->cpus[cpu].key_cpu,
        .waits_epoch = attribution->waits_epoch,
    };

    return pmc_bpf_flush(attribution->bpf, &mode);
}

void pmc_attribution_queue(struct pmc_attribution *attribution)
{
    attribution->queued = true;
}

bool pmc_attribution_begin_fetch(struct pmc_attribution *attribution)
{
    if (!attribution || !attribution->queued)
        return false;
    attribution->queued = false;
    attribution->table = !attribution->table;
    attribution->flushed = pmc_now();
    return true;
}

void pmc_attribution_fetch(struct pmc_attribution *attribution, int cpu)
{
    struct pmc_columns *columns;

    if (!attribution->cpus[cpu].counting)
        return;
    bool flushed = flush(attribution, cpu);
    LIST_FOREACH(columns, &attribution->columns, link)
        pmc_columns_fetch(columns, attribution->bpf, cpu, flushed);
}

void pmc_attribution_end_fetch(struct pmc_attribution *attribution)
{
    const struct pmc_attribution_sink *sink = &attribution->sink;
    struct pmc_bpf_shared *shared = pmc_bpf_shared(attribution->bpf);
    unsigned table = !attribution->table;
    struct pmc_columns *columns;
    bool whole = true;

    sink->begin(sink->data);
    if (shared->entries[table])
        whole = pmc_drain_table(attribution->bpf, table, attribution->width, sink);
    shared->entries[table] = 0;
    shared->asked_for_drain = false;
    LIST_FOREACH(columns, &attribution->columns, link) {
        columns->waited = false;
        columns->stuck = false;
    }

    uint64_t lost_rows = shared->lost_rows;
    whole = whole && lost_rows == attribution->lost_rows && !attribution->install_failed;
    attribution->lost_rows = lost_rows;
    attribution->install_failed = false;
    sink->end(sink->data, attribution->flushed, !whole);
}

void pmc_attribution_drain(struct pmc_attribution *attribution)
{
    pmc_attribution_queue(attribution);
    pmc_attribution_begin_fetch(attribution);
    for (size_t cpu = 0; cpu < attribution->counters->cpu_count; cpu++)
        pmc_attribution_fetch(attribution, (int)cpu);
    pmc_attribution_end_fetch(attribution);
}

/* Notes the user's scope on each CPU, and the handles that it wants installed. */
static void survey(struct pmc_attribution_user *user)
{
    const struct pmc_counters *counters = user->attribution->counters;
    bool all_cpus = user->cpus && !pmc_cpus_count(user->cpus);

    for (size_t cpu = 0; cpu < counters->cpu_count; cpu++) {
        bool waits_count = user->cpus && (all_cpus || pmc_cpus_has(user->cpus, (int)cpu));

        user->scopes[cpu] = waits_count ? 0 : NOT_COUNTED;
    }
    if (!user->counter)
        return;
    pmc_scopes_foreach(scope, user->counter->table) {
        for (const struct pmc_totals *row = scope->rows; row; row = row->next_in_scope) {
            if ((size_t)row->cpu >= counters->cpu_count)
                continue;
            user->scopes[row->cpu] = scope->id;
            /* Another user may still have the handle that this one's has replaced. */
            if (row->cursors && !pmc_row_is_dead(row))
                user->columns->cpus[row->cpu].wanted = row->cursors->handle;
        }
    }
}

static bool are_alike(const struct pmc_attribution *attribution, int cpu, int other)
{
    const struct pmc_attribution_user *user;

    LIST_FOREACH(user, &attribution->running, link)
        if (user->scopes[cpu] != user->scopes[other])
            return false;
    return true;
}

/* The first CPU that no user tells apart from this one. Their rows share entries of the table. */
static int find_key_cpu(const struct pmc_attribution *attribution, int cpu)
{
    for (int other = 0; other < cpu; other++)
        if (attribution->cpus[other].key_cpu == other && are_alike(attribution, cpu, other))
            return other;
    return cpu;
}

static void program_cpu(struct pmc_attribution *attribution, int cpu)
{
    const struct pmc_host *host = attribution->counters->host;
    struct attributed_cpu *state = &attribution->cpus[cpu];
    bool was_counting = state->counting, replaces = false;
    struct pmc_columns *columns;

    LIST_FOREACH(columns, &attribution->columns, link) {
        const struct pmc_installed *installed = &columns->cpus[cpu];

        if (installed->handle && installed->handle != installed->wanted) {
            replaces |= installed->wanted != NULL;
            pmc_columns_uninstall(columns, attribution->bpf, cpu);
        }
    }
    if (replaces)
        flush(attribution, cpu);

    /* A wait that began on another CPU can end on any. */
    state->counting = attribution->waits_epoch && pmc_cpus_has(&host->online, cpu);
    state->key_cpu = find_key_cpu(attribution, cpu);
    LIST_FOREACH(columns, &attribution->columns, link) {
        const struct pmc_installed *installed = &columns->cpus[cpu];

        if (installed->wanted && !installed->handle &&
            !pmc_columns_install(columns, attribution->bpf, cpu))
            attribution->install_failed = true;
        state->counting |= installed->handle != NULL;
    }
    if (state->counting || was_counting)
        flush(attribution, cpu);
}

/* Has every CPU count just what the running users need. */
static void program(struct pmc_attribution *attribution)
{
    size_t cpu_count = attribution->counters->cpu_count;
    struct pmc_attribution_user *user;
    struct pmc_columns *columns;
    bool follows_waits = false;

    LIST_FOREACH(columns, &attribution->columns, link)
        for (size_t cpu = 0; cpu < cpu_count; cpu++)
            columns->cpus[cpu].wanted = NULL;
    attribution->width = PMC_BPF_FIRST_EVENT;
    LIST_FOREACH(user, &attribution->running, link) {
        survey(user);
        if (user->columns)
            attribution->width =
                PMC_MAX(attribution->width, user->columns->first + user->columns->count);
        else
            follows_waits = true;
    }
    if (!follows_waits)
        attribution->waits_epoch = 0;
    else if (!attribution->waits_epoch)
        attribution->waits_epoch = ++attribution->epochs;

    for (int cpu = 0; (size_t)cpu < cpu_count && pmc_bpf_cpu(attribution->bpf, cpu); cpu++)
        program_cpu(attribution, cpu);
}

static struct pmc_attribution_user *new_user(struct pmc_attribution *attribution,
                                             struct pmc_error *error)
{
    struct pmc_attribution_user *user =
        calloc(1, sizeof *user + attribution->counters->cpu_count * sizeof *user->scopes);

    if (user)
        user->attribution = attribution;
    else
        pmc_fail_memory(error);
    return user;
}

struct pmc_attribution_user *pmc_attribution_of_counter(struct pmc_attribution *attribution,
                                                        const struct pmc_counter *counter,
                                                        struct pmc_error *error)
{
    struct pmc_attribution_user *user = new_user(attribution, error);

    if (!user)
        return NULL;
    user->counter = counter;
    user->columns = pmc_columns_hold(&attribution->columns, counter->set->shared, error);
    if (user->columns)
        return user;
    free(user);
    return NULL;
}

struct pmc_attribution_user *pmc_attribution_of_waits(struct pmc_attribution *attribution,
                                                      const struct pmc_cpus *cpus,
                                                      struct pmc_error *error)
{
    const struct pmc_bpf_shared *shared = pmc_bpf_shared(attribution->bpf);
    int cpu = pmc_cpus_next(&attribution->counters->host->online, 0);

    if (!shared->can_follow_waits)
        flush(attribution, cpu);
    if (!shared->can_follow_waits) {
        pmc_error_set(error, PMC_UNSUPPORTED,
                      "use a kernel with CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED",
                      "this kernel does not keep the time that tasks wait");
        return NULL;
    }
    struct pmc_attribution_user *user = new_user(attribution, error);
    if (user)
        user->cpus = cpus;
    return user;
}

void pmc_attribution_user_free(struct pmc_attribution_user *user)
{
    if (!user)
        return;
    if (user->running) {
        user->running = false;
        LIST_REMOVE(user, link);
        pmc_attribution_drain(user->attribution);
        program(user->attribution);
    }
    pmc_columns_release(user->columns);
    free(user);
}

void pmc_attribution_run(struct pmc_attribution_user *user, bool running)
{
    if (running == user->running)
        return;
    pmc_attribution_drain(user->attribution);
    user->running = running;
    if (running)
        LIST_INSERT_HEAD(&user->attribution->running, user, link);
    else
        LIST_REMOVE(user, link);
    program(user->attribution);
}

void pmc_attribution_update(struct pmc_attribution_user *user)
{
    if (!user->running)
        return;
    pmc_attribution_drain(user->attribution);
    program(user->attribution);
}

bool pmc_attribution_covers(const struct pmc_attribution_user *user,
                            const struct pmc_attributed_row *row, uint64_t *scope)
{
    *scope = user->scopes[row->cpu];
    return user->running && *scope != NOT_COUNTED;
}

void pmc_attribution_delta(const struct pmc_attribution_user *user,
                           const struct pmc_attributed_row *row, struct pmc_delta *delta)
{
    const struct pmc_columns *columns = user->columns;
    const struct pmc_set *set = user->counter->set;
    const __u64 *cells = row->cells + columns->first;

    delta->enabled = row->cells[PMC_BPF_TIME];
    delta->running = delta->enabled;
    /* The two clocks differ a little, which must not scale a set that had the PMU throughout. */
    if (columns->waited && columns->has_clock)
        delta->running = PMC_MIN(cells[set->count], delta->enabled);
    delta->unseen = columns->stuck ? delta->running : 0;
    delta->lost = 0;
    for (size_t i = 0; i < set->count; i++)
        delta->values[i] = columns->stuck ? 0 : cells[set->events[i].member];
}
