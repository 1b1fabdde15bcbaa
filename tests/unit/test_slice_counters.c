/*
 * Slices on a stand-in for the kernel and the catalogue: a hybrid machine of 256 CPUs whose PMU
 * multiplexes, starves and loses counters on cue.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "pmc/duration.h"
#include "pmc/kernel.h"
#include "pmc/sampler.h"
#include "pmc/slice.h"

enum { CPUS = 256, FIRST_SMALL_CORE = 128, NO_SUCH_COUNTER = 0x1000 };

/* A CPU's pair has a clock as its third member. */
enum { MEMBERS = 3, MOST_EVENTS = MEMBERS * (CPUS + 1) };

/* Between two reads, a pair is enabled for 100 ns, at 30 cycles and 45 instructions each. */
enum { ENABLED = 100, CYCLES = 30, INSTRUCTIONS = 45 };

static struct {
    pthread_mutex_t lock;
    struct event {
        bool open, dead;
        int cpu;
        size_t members;
        struct perf_event_attr attr;
        uint64_t enabled, running;
    } events[MOST_EVENTS];
    atomic_int open, reads;
    atomic_int running; /* of those 100 ns */
    atomic_int refusal;
    atomic_bool false_promise; /* pages offer a counter that the CPU will not let us read */
} kernel = {.lock = PTHREAD_MUTEX_INITIALIZER};

int pmc_perf_open(const struct perf_event_attr *attr, pid_t pid PMC_UNUSED, int cpu, int leader,
                  unsigned long flags PMC_UNUSED)
{
    int fd = 0;

    errno = kernel.refusal;
    if (errno)
        return -1;
    pthread_mutex_lock(&kernel.lock);
    while (kernel.events[fd].open)
        fd++;
    kernel.events[fd] = (struct event){.open = true, .cpu = cpu, .attr = *attr};
    kernel.events[leader < 0 ? fd : leader].members++;
    kernel.open++;
    pthread_mutex_unlock(&kernel.lock);
    return fd;
}

ssize_t pmc_perf_read(int fd, void *buffer, size_t size)
{
    struct event *event = &kernel.events[fd];
    int running = kernel.running;

    kernel.reads++;
    if (event->attr.pinned && running == 0)
        return 0;
    event->enabled += event->dead ? 0 : ENABLED;
    event->running += event->dead ? 0 : running;

    const size_t head = 3, members = event->dead ? 1 : event->members;
    const uint64_t group[] = {members,
                              event->enabled,
                              event->running,
                              event->running * INSTRUCTIONS,
                              event->running * CYCLES,
                              event->running};
    size = PMC_MIN(size, (head + members) * sizeof *group);
    memcpy(buffer, group, size);
    return size;
}

int pmc_perf_ioctl(int fd PMC_UNUSED, unsigned long request PMC_UNUSED,
                   unsigned long argument PMC_UNUSED)
{
    return 0;
}

struct perf_event_mmap_page *pmc_perf_map(int fd PMC_UNUSED, size_t size)
{
    struct perf_event_mmap_page *page = calloc(1, size);

    page->cap_user_rdpmc = kernel.false_promise;
    page->index = NO_SUCH_COUNTER;
    page->pmc_width = 48;
    return page;
}

void pmc_perf_unmap(struct perf_event_mmap_page *page, size_t size PMC_UNUSED)
{
    free(page);
}

void pmc_perf_close(int fd)
{
    pthread_mutex_lock(&kernel.lock);
    kernel.events[fd].open = false;
    kernel.open--;
    pthread_mutex_unlock(&kernel.lock);
}

static const struct pmc_pmu cores[] = {{.name = "cpu_core", .type = 4},
                                       {.name = "cpu_atom", .type = 8}};

struct pmc_event *pmc_event_resolve(struct pmc_catalogue *catalogue PMC_UNUSED, const char *name,
                                    unsigned levels PMC_UNUSED, struct pmc_error *error PMC_UNUSED)
{
    if (strncmp(name, "msr/", 4) == 0)
        return NULL;

    struct pmc_event *event = malloc(sizeof *event + PMC_COUNT(cores) * sizeof *event->encodings);
    uint64_t config =
        strcmp(name, "cycles") ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES;

    for (event->count = 0; event->count < PMC_COUNT(cores); event->count++)
        event->encodings[event->count] = (struct pmc_encoding){
            &cores[event->count], .attr = {.type = cores[event->count].type, .config = config}};
    return event;
}

void pmc_pmu_cpus(const struct pmc_catalogue *catalogue PMC_UNUSED, const struct pmc_pmu *pmu,
                  struct pmc_cpus *cpus)
{
    *cpus = (struct pmc_cpus){0};
    for (int cpu = 0; cpu < CPUS; cpu++)
        if (pmu == &cores[cpu >= FIRST_SMALL_CORE])
            pmc_cpus_add(cpus, cpu);
}

bool pmc_guests_own_pmu(const struct pmc_catalogue *catalogue PMC_UNUSED)
{
    return false;
}

/* The test gives the ticks, in place of a thread. */
static struct pmc_sampler_call sampled;

struct pmc_sampler *pmc_sampler_new(const struct pmc_host *host PMC_UNUSED,
                                    const char *name PMC_UNUSED)
{
    return (struct pmc_sampler *)&sampled;
}

void pmc_sampler_free(struct pmc_sampler *sampler PMC_UNUSED)
{
}

/* It begins on a tick. */
struct pmc_sampler_task *pmc_sampler_add(struct pmc_sampler *sampler PMC_UNUSED,
                                         struct pmc_object *object PMC_UNUSED,
                                         struct pmc_sampler_call call)
{
    sampled = call;
    sampled.take(sampled.data);
    return (struct pmc_sampler_task *)&sampled;
}

void pmc_sampler_remove(struct pmc_sampler_task *task PMC_UNUSED)
{
}

void pmc_sampler_review(struct pmc_sampler_task *task PMC_UNUSED)
{
}

struct bench {
    struct pmc_host host;
    int own_cpu;
    struct pmc_counters *counters;
    struct pmc_slices *slices;
    struct pmc_object *slice;
    struct pmc_error error;
    json_t *reading;
};

static int set_up(void **state)
{
    struct bench *bench = *state = calloc(1, sizeof *bench);

    bench->host = (struct pmc_host){.procfs = "/proc", .online_fd = -1, .limits.workload_share = 1};
    bench->host.loop = pmc_loop_new(&bench->error);
    for (int cpu = 0; cpu < CPUS; cpu++)
        pmc_cpus_add(&bench->host.online, cpu);
    bench->own_cpu = sched_getcpu();
    pmc_cpus_add(&bench->host.online, bench->own_cpu);
    bench->host.possible = bench->host.online;
    bench->counters = pmc_counters_new(&bench->host, NULL, &bench->error);
    bench->slices = pmc_slices_new(&bench->host, NULL, bench->counters, &bench->error);
    kernel.running = ENABLED;
    kernel.refusal = 0;
    kernel.false_promise = false;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    json_decref(bench->reading);
    pmc_object_free(bench->slice);
    pmc_slices_free(bench->slices);
    pmc_counters_free(bench->counters);
    pmc_loop_free(bench->host.loop);
    free(bench);
    return kernel.open;
}

static bool arm(struct bench *bench, json_t *spec)
{
    json_object_set_new(spec, "period", json_string("10ms"));
    bench->slice = pmc_object_new(&pmc_slice_kind, bench->slices, "test", spec, &bench->error);
    json_decref(spec);
    assert_true(bench->slice && pmc_slice_kind.plan(bench->slice, &bench->error));
    if (!pmc_slice_kind.open(bench->slice, NULL, &bench->error))
        return false;
    assert_int_equal(kernel.open, 0);
    pmc_slice_kind.run(bench->slice, true);
    return true;
}

static void observe(struct bench *bench, const char *cpus)
{
    assert_true(arm(bench, json_pack("{ss}", "cpus", cpus)));
}

static bool arm_workload(struct bench *bench, const char *counter)
{
    return arm(bench, json_pack("{ss si ss so}", "workload", "nop", "iterations", 1, "counter",
                                counter, "cpus", json_sprintf("%d", bench->own_cpu)));
}

/* Lets a period go by, and takes a reading. */
static void pass(struct bench *bench)
{
    json_t *gaps = json_array();

    usleep(sampled.period / PMC_MICROSECOND);
    sampled.take(sampled.data);
    json_decref(bench->reading);
    bench->reading = json_pack("{so}", "gaps", gaps);
    pmc_slice_kind.read(bench->slice, bench->reading);
    pmc_gaps_describe(&bench->slice->gaps, gaps);
}

static json_t *first(const struct bench *bench, const char *list, const char *key)
{
    return json_object_get(json_array_get(json_object_get(bench->reading, list), 0), key);
}

static json_int_t value(const struct bench *bench, const char *key)
{
    assert_non_null(first(bench, "cpus", key));
    return json_integer_value(first(bench, "cpus", key));
}

static const char *gap(const struct bench *bench)
{
    json_t *reason = first(bench, "gaps", "reason");

    return reason ? json_string_value(reason) : "none";
}

static void a_period_reads_each_cpu_once_on_its_own_pmu(void **state)
{
    struct bench *bench = *state;

    observe(bench, "0-255");
    assert_int_equal(kernel.open, MEMBERS * CPUS);
    assert_true(bench->slice->needs.descriptors >= MEMBERS * CPUS);
    for (int fd = 0; fd < MEMBERS * CPUS; fd += MEMBERS)
        assert_int_equal(kernel.events[fd].attr.type, kernel.events[fd].cpu < 128 ? 4 : 8);
    kernel.reads = 0;
    pass(bench);
    pass(bench);
    assert_int_equal(kernel.reads, 2 * CPUS);
}

static void multiplexed_periods_are_scaled_by_their_own_times(void **state)
{
    struct bench *bench = *state;

    observe(bench, "0");
    for (int period = 1; period <= 20; period++) {
        kernel.running = period * 37 % ENABLED + 1;
        pass(bench);
        assert_int_equal(value(bench, "instructions"), period * ENABLED * INSTRUCTIONS);
        assert_int_equal(value(bench, "cycles"), period * ENABLED * CYCLES);
    }
    assert_true(json_real_value(first(bench, "cpus", "ipc")) == 1.5);
    assert_true(json_is_true(first(bench, "recent", "scaled")));
}

static void a_starved_period_has_ticks_and_a_gap_but_no_counts(void **state)
{
    struct bench *bench = *state;

    observe(bench, "0");
    kernel.running = 0;
    pass(bench);
    assert_true(value(bench, "tsc_ticks") > 0);
    assert_null(first(bench, "cpus", "instructions"));
    assert_string_equal(gap(bench), "starved");

    kernel.running = ENABLED;
    pass(bench);
    assert_int_equal(value(bench, "instructions"), ENABLED * INSTRUCTIONS);
    assert_int_equal(value(bench, "counted"), 1);
    assert_string_equal(gap(bench), "none");
}

static void counters_that_died_between_two_periods_are_opened_again(void **state)
{
    struct bench *bench = *state;

    observe(bench, "0");
    pass(bench);
    kernel.events[0].dead = true;
    pass(bench);
    pass(bench);
    assert_int_equal(value(bench, "runs"), 2);
    assert_int_equal(value(bench, "instructions"), 2 * ENABLED * INSTRUCTIONS);
}

static void counters_that_will_not_open_are_tried_each_period(void **state)
{
    struct bench *bench = *state;

    observe(bench, "0");
    pmc_slice_kind.run(bench->slice, false);
    assert_int_equal(kernel.open, 0);
    kernel.refusal = EMFILE;
    pmc_slice_kind.run(bench->slice, true);
    pass(bench);
    assert_string_equal(gap(bench), "limit");

    kernel.refusal = 0;
    pass(bench);
    pass(bench);
    assert_int_equal(value(bench, "runs"), 3);
    assert_int_equal(value(bench, "instructions"), ENABLED * INSTRUCTIONS);
    assert_string_equal(gap(bench), "none");
}

static void rdpmc_is_refused_where_the_kernel_does_not_offer_it(void **state)
{
    struct bench *bench = *state;

    assert_false(arm_workload(bench, "rdpmc"));
    assert_int_equal(bench->error.kind, PMC_UNSUPPORTED);
    assert_string_equal(bench->error.field, "counter");
}

static void a_read_that_the_cpu_refuses_is_survived_each_time(void **state)
{
    struct bench *bench = *state;

#ifndef __x86_64__
    skip();
#endif
    kernel.false_promise = true;
    for (int i = 0; i < 2; i++) {
        pmc_object_free(bench->slice);
        assert_false(arm_workload(bench, "rdpmc"));
        assert_int_equal(bench->error.kind, PMC_UNSUPPORTED);
    }
}

static void a_workload_outlives_starvation_and_lets_go_when_stopped(void **state)
{
    struct bench *bench = *state;
    int64_t deadline = pmc_now() + PMC_MINUTE;

    kernel.running = 0;
    assert_true(arm_workload(bench, "auto"));
    while (strcmp(gap(bench), "starved") != 0 && pmc_now() < deadline)
        pass(bench);
    assert_string_equal(gap(bench), "starved");
    assert_string_equal(json_string_value(json_object_get(bench->reading, "counter")), "read");
    assert_null(first(bench, "cpus", "instructions"));

    kernel.running = ENABLED;
    while (!first(bench, "cpus", "instructions") && pmc_now() < deadline)
        pass(bench);
    /* Here every reading costs the same and the work costs nothing. */
    assert_int_equal(value(bench, "instructions"), 0);
    pmc_slice_kind.run(bench->slice, false);
    assert_int_equal(kernel.open, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_period_reads_each_cpu_once_on_its_own_pmu),
        TEST(multiplexed_periods_are_scaled_by_their_own_times),
        TEST(a_starved_period_has_ticks_and_a_gap_but_no_counts),
        TEST(counters_that_died_between_two_periods_are_opened_again),
        TEST(counters_that_will_not_open_are_tried_each_period),
        TEST(rdpmc_is_refused_where_the_kernel_does_not_offer_it),
        TEST(a_read_that_the_cpu_refuses_is_survived_each_time),
        TEST(a_workload_outlives_starvation_and_lets_go_when_stopped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
