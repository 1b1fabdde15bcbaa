/* The daemon's side of count.bpf.c: the back end, and the rows' way into user space. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "collectors/counter/perf_group.h"
#include "object.h"
#include "pmc/bpf.h"
#include "shared.h"

PMC_BPF_EMBED(pmc_bpf_count_object, "count");

enum { BATCH = 256 };

/* As a member of a set that shares a PMU, this counts the time for which the set is on it. */
static const struct perf_event_attr clock_event = {
    .size = sizeof clock_event, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};

static bool needs_clock(const struct pmc_set *set)
{
    return set->pmu->class != PMC_PMU_SOFTWARE && set->pmu->class != PMC_PMU_TRACEPOINT;
}

/* A row as it was last read. It ends as struct pmc_bpf_row is laid out. */
struct row_mark {
    struct pmc_bpf_key key;
    UT_hash_handle hh;
    const void *cached;
    uint64_t time, values[];
};

struct pmc_bpf_program {
    struct pmc_bpf_object bpf;
    size_t events; /* the set's, and then its clock if it has one */
    size_t row_size;
    bool has_clock;
    bool waited; /* for the PMU, on some CPU, since the rows were last read */
    uint64_t (*scope)(const void *data, int cpu);
    const void *data;
    int flush, event_map, row_map;
    bool dropped;
    struct row_mark *marks;
    struct pmc_bpf_key keys[BATCH];
    _Alignas(uint64_t) char rows[];
};

struct bpf_handle {
    struct pmc_handle handle;
    struct pmc_bpf_program *program;
    struct pmc_perf_group *group;
    uint64_t arguments[2]; /* of `flush`: the mode and the scope */
};

static bool size_maps(const struct pmc_bpf_program *program)
{
    const struct bpf_object *object = program->bpf.object;
    struct pmc_bpf_settings settings = {program->events};
    struct bpf_map *rows = bpf_object__find_map_by_name(object, "rows");
    int cpus = libbpf_num_possible_cpus();

    return cpus > 0 &&
           !bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), &settings,
                                       sizeof settings) &&
           !bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "events"),
                                     cpus * program->events) &&
           !bpf_map__set_value_size(bpf_object__find_map_by_name(object, "cpus"),
                                    sizeof(struct pmc_bpf_cpu) +
                                        program->events * sizeof(uint64_t)) &&
           !bpf_map__set_value_size(rows, program->row_size) &&
           !bpf_map__set_max_entries(rows, PMC_BPF_ROWS);
}

/*
 * A task that moves itself passes the first tracepoint. One that is moved while it runs elsewhere
 * gets an interrupt from perf_event, which each kernel and architecture traces by another name.
 */
static void follow_moves(struct pmc_bpf_object *bpf)
{
    static const char *const interrupts[] = {"csd_function_entry", "call_function_single_entry",
                                             "ipi_entry"};

    pmc_bpf_object_attach(bpf, "on_move", "cgroup_attach_task");
    for (size_t i = 0; i < PMC_COUNT(interrupts); i++)
        if (pmc_bpf_object_attach(bpf, "on_move", interrupts[i]))
            break;
}

struct pmc_bpf_program *pmc_bpf_program_new(const struct pmc_set *set,
                                            uint64_t (*scope)(const void *data, int cpu),
                                            const void *data, struct pmc_error *error)
{
    size_t events = set->count + needs_clock(set);
    size_t row_size = sizeof(struct pmc_bpf_row) + events * sizeof(uint64_t);
    struct pmc_bpf_program *program = malloc(sizeof *program + BATCH * row_size);

    if (!program) {
        pmc_fail_memory(error);
        return NULL;
    }
    *program = (struct pmc_bpf_program){.events = events,
                                        .has_clock = needs_clock(set),
                                        .row_size = row_size,
                                        .scope = scope,
                                        .data = data};
    struct pmc_bpf_object *bpf = &program->bpf;
    if (!pmc_bpf_object_open(bpf, pmc_bpf_count_object, pmc_bpf_count_object_end, error) ||
        !(size_maps(program) || pmc_bpf_refusal(error)) || !pmc_bpf_object_load(bpf, error)) {
        pmc_bpf_program_free(program);
        return NULL;
    }
    follow_moves(bpf);
    program->flush = bpf_program__fd(bpf_object__find_program_by_name(bpf->object, "flush"));
    program->event_map = bpf_object__find_map_fd_by_name(bpf->object, "events");
    program->row_map = bpf_object__find_map_fd_by_name(bpf->object, "rows");
    return program;
}

void pmc_bpf_program_free(struct pmc_bpf_program *program)
{
    if (!program)
        return;
    struct row_mark *mark = program->marks;
    HASH_CLEAR(hh, program->marks);
    for (struct row_mark *next; mark; mark = next) {
        next = mark->hh.next;
        free(mark);
    }
    pmc_bpf_object_close(&program->bpf);
    free(program);
}

static void take_row(struct pmc_bpf_program *program, const struct pmc_bpf_key *key,
                     const struct pmc_bpf_row *row, bool all, pmc_bpf_take *take, void *data)
{
    struct row_mark *mark;
    struct pmc_delta delta;

    HASH_FIND(hh, program->marks, key, sizeof *key, mark);
    if (!mark) {
        if (!(mark = calloc(1, sizeof *mark + program->events * sizeof *mark->values)))
            return; /* its counts wait in the kernel */
        mark->key = *key;
        HASH_ADD(hh, program->marks, key, sizeof mark->key, mark);
        if (!mark->hh.tbl) {
            free(mark);
            return;
        }
    } else if (!all && memcmp(&mark->time, row, program->row_size) == 0) {
        return; /* most of a host's cgroups are asleep */
    }

    size_t count = program->events - program->has_clock;
    for (size_t i = 0; i < count; i++)
        delta.values[i] = pmc_advance(&mark->values[i], row->values[i]);
    delta.enabled = delta.running = pmc_advance(&mark->time, row->time);
    delta.unseen = delta.lost = 0;
    /* The two clocks differ a little, which must not scale a set that had the PMU throughout. */
    uint64_t on_pmu =
        program->has_clock ? pmc_advance(&mark->values[count], row->values[count]) : 0;
    if (program->waited)
        delta.running = PMC_MIN(on_pmu, delta.enabled);

    if (!take(data, key->cgroup, key->scope, &mark->cached, &delta) &&
        bpf_map_delete_elem(program->row_map, key) == 0) {
        HASH_DEL(program->marks, mark);
        free(mark);
    }
}

unsigned pmc_bpf_program_read(struct pmc_bpf_program *program, bool all, pmc_bpf_take *take,
                              void *data)
{
    unsigned news = program->dropped ? PMC_READ_LOST : 0;
    uint32_t bucket = 0;

    program->dropped = false;
    for (int result = 0; result != -ENOENT;) {
        uint32_t count = BATCH;

        result = bpf_map_lookup_batch(program->row_map, &bucket, &bucket, program->keys,
                                      program->rows, &count, NULL);
        if (result && result != -ENOENT)
            return news | PMC_READ_FAILED;
        for (size_t i = 0; i < count; i++)
            take_row(program, &program->keys[i],
                     (const void *)(program->rows + i * program->row_size), all, take, data);
    }
    program->waited = false;
    return news;
}

void pmc_bpf_program_clear_cache(struct pmc_bpf_program *program)
{
    for (struct row_mark *mark = program->marks; mark; mark = mark->hh.next)
        mark->cached = NULL;
}

static bool flush(struct bpf_handle *self, enum pmc_bpf_mode mode)
{
    LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = self->arguments,
                .ctx_size_in = sizeof self->arguments, .flags = BPF_F_TEST_RUN_ON_CPU,
                .cpu = self->group->target.cpu);

    self->arguments[0] = mode;
    if (bpf_prog_test_run_opts(self->program->flush, &options))
        return false;
    self->program->dropped |= options.retval;
    return true;
}

static uint32_t slot(const struct bpf_handle *self, size_t event)
{
    return self->group->target.cpu * self->program->events + event;
}

static void close_handle(struct pmc_handle *handle)
{
    struct bpf_handle *self = (struct bpf_handle *)handle;
    int cause = errno;

    flush(self, PMC_BPF_OFF);
    for (size_t i = 0; i < self->program->events; i++)
        bpf_map_delete_elem(self->program->event_map, &(uint32_t){slot(self, i)});
    pmc_perf_group_close(self->group);
    free(self);
    errno = cause;
}

static struct pmc_handle *open_handle(const struct pmc_set *set, struct pmc_perf_target target,
                                      size_t *culprit)
{
    struct pmc_bpf_program *program = set->program;
    struct bpf_handle *self = calloc(1, sizeof *self);

    *culprit = set->count;
    if (!self || !(self->group = pmc_perf_group_open(set, target, &clock_event, program->has_clock,
                                                     culprit))) {
        free(self);
        return NULL;
    }
    self->program = program;
    self->arguments[1] = program->scope(program->data, target.cpu);

    bool ready = flush(self, PMC_BPF_REOPENED);
    for (size_t i = 0; ready && i < program->events; i++)
        ready = !bpf_map_update_elem(program->event_map, &(uint32_t){slot(self, i)},
                                     &self->group->fds[i], BPF_ANY);
    self->arguments[0] = PMC_BPF_OFF;
    if (ready)
        return &self->handle;
    close_handle(&self->handle);
    return NULL;
}

/* The program listens from before the counters start until after they stop. */
static void run(struct pmc_handle *handle, enum pmc_set_state state)
{
    struct bpf_handle *self = (struct bpf_handle *)handle;

    if (state != PMC_SET_OFF && self->arguments[0] != PMC_BPF_ON)
        flush(self, PMC_BPF_ON);
    pmc_perf_group_run(self->group, state);
    if (state == PMC_SET_OFF)
        flush(self, PMC_BPF_OFF);
}

/* The group is also read as any other, to learn if it has waited or its CPU has been offline. */
static unsigned read_handle(struct pmc_handle *handle, struct pmc_delta *delta)
{
    struct bpf_handle *self = (struct bpf_handle *)handle;
    bool flushed = flush(self, self->arguments[0]);
    unsigned news = pmc_perf_backend.read(&self->group->handle, delta);

    self->program->waited |= delta->enabled > delta->running;
    return news || flushed ? news : PMC_READ_FAILED;
}

static size_t descriptors(const struct pmc_set *set, struct pmc_perf_target target)
{
    return pmc_perf_group_descriptors(set, target, needs_clock(set));
}

const struct pmc_backend pmc_bpf_backend = {
    .descriptors = descriptors,
    .open = open_handle,
    .run = run,
    .read = read_handle,
    .close = close_handle,
};
