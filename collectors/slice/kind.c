/* The slice as a kind of object: its spec, and what this host makes of it. */
#include <sched.h>
#include <stdlib.h>

#include "internal.h"
#include "pmc/duration.h"
#include "pmc/text.h"

#define MOST_ITERATIONS INT64_C(1000000000000)

static const char *const patterns[] = {"all", "round_robin", "random", NULL};
static const char *const counters[] = {"auto", "rdpmc", "read", "none", NULL};

#define FIELD(member, kind) PMC_FIELD(struct pmc_slice_spec, member, kind)

static const struct pmc_field fields[] = {
    PMC_COMMON_FIELDS,
    {FIELD(workload, CHOICE), .choices = pmc_workload_names, .fallback = "\"observe\"",
     .help = "The work to run and measure, or observe for whatever runs there."},
    {FIELD(variant, CHOICE), .choices = pmc_surface_names,
     .help = "The surface that conic solves; ellipsoid by default."},
    {FIELD(period, DURATION), .fallback = "\"1s\"",
     .help = "10ms or more, or 0s for a burn-in, which needs a ttl."},
    {FIELD(history, DURATION), .min = PMC_SHORTEST_PERIOD,
     .help = "How long the samples are kept; by default 10m, or 6,000 periods if that is less."},
    {FIELD(iterations, INTEGER), .min = 1, .max = MOST_ITERATIONS,
     .help = "The work of one run; about a millisecond's by default."},
    {FIELD(cpus, CPUS), .help = "By default, the online CPUs that are not isolated or nohz_full."},
    {FIELD(pattern, CHOICE), .choices = patterns, .fallback = "\"all\"",
     .help = "Whether a period visits all the CPUs, the next one, or one at random."},
    {FIELD(clock, CHOICE), .choices = pmc_clock_choices, .fallback = "\"auto\"",
     .help = "How to read the time base."},
    {FIELD(counter, CHOICE), .choices = counters, .fallback = "\"auto\"",
     .help = "How to read instructions and cycles."},
    {0},
};

static const struct pmc_family info_family = {"pmc_slice_info", PMC_GAUGE,
                                              "What a slice runs, and how it is measured."};

static bool check(const struct pmc_object *object, struct pmc_error *error)
{
    const struct pmc_slice_spec *spec = object->spec;
    const struct pmc_workload *workload = &pmc_workloads[spec->workload];

    if (json_object_get(object->filled, "variant") && !workload->has_variants)
        return pmc_fail_field(error, "variant", "only conic has variants",
                              "leave it out, or set workload to conic");
    if (spec->period > 0 && spec->period < PMC_SHORTEST_PERIOD)
        return pmc_fail_field(error, "period", "the shortest period is 10ms",
                              "use 10ms or more, or 0s with a ttl for a burn-in");
    if (workload->run)
        return spec->period || spec->common.ttl ||
               pmc_fail_field(error, "ttl", "a period of 0s is a burn-in, which needs a ttl",
                              "say how long it may take its CPUs, such as \"ttl\": \"10m\"");
    if (spec->period == 0)
        return pmc_fail_field(error, "period",
                              "a period of 0s is a burn-in, which needs a workload",
                              "use 10ms or more, or name a workload such as crc32");
    if (spec->iterations)
        return pmc_fail_field(error, "iterations", "observe runs no work",
                              "leave it out, or name a workload such as crc32");
    if (spec->counter == PMC_COUNTER_RDPMC)
        return pmc_fail_field(error, "counter", "rdpmc cannot read another CPU, as observe must",
                              "use auto or read, or name a workload such as crc32");
    return true;
}

/* Every CPU that the slice may come to use, online now or not. */
static struct pmc_cpus reach(const struct pmc_slice_spec *spec, const struct pmc_host *host)
{
    struct pmc_cpus cpus = host->possible;

    if (pmc_cpus_count(&spec->cpus))
        pmc_cpus_intersect(&cpus, &spec->cpus);
    else
        pmc_cpus_subtract(&cpus, &host->isolated);
    return cpus;
}

static bool slice_plan(struct pmc_object *object, struct pmc_error *error)
{
    enum { OWN_SERIES = 4 }; /* the info, and gaps for cpus, clock and the counters */
    const struct pmc_slices *slices = object->module;
    struct pmc_slice_spec *spec = object->spec;
    const struct pmc_workload *workload = &pmc_workloads[spec->workload];
    struct pmc_cpus cpus = reach(spec, slices->host);
    size_t count = pmc_cpus_count(&cpus);

    if (!check(object, error))
        return false;
    if (workload->run && !spec->iterations) {
        spec->iterations = workload->iterations;
        json_object_set_new(object->filled, "iterations", json_integer(spec->iterations));
    }
    if (workload->has_variants)
        json_object_set_new(object->filled, "variant",
                            json_string(pmc_surface_names[spec->variant]));

    object->needs = (struct pmc_needs){
        .cpu = workload->run ? PMC_CPU_ADMIN : PMC_CPU_SYSTEM,
        .why = workload->run ? "a workload slice" : "an observe slice",
        .descriptors = spec->counter == PMC_COUNTER_NONE ? 0 : (PMC_PAIR + !workload->run) * count,
        .series = pmc_results_series(count) + count + OWN_SERIES,
    };
    return pmc_slice_history_plan(object, count, error);
}

/* What the host lacks refuses a request, and is a gap in an entry of the configuration. */
static bool do_without(struct pmc_object *object, const char *field, struct pmc_error *error)
{
    if (!object->from_config)
        return pmc_fail_within(error, "%s", field);
    pmc_gaps_set(&object->gaps, field, error);
    return true;
}

static bool choose_cpus(struct pmc_object *object, struct pmc_cpus *cpus, struct pmc_error *error)
{
    const struct pmc_host *host = ((struct pmc_slices *)object->module)->host;
    const struct pmc_slice_spec *spec = object->spec;
    struct pmc_cpus absent = spec->cpus;

    *cpus = reach(spec, host);
    pmc_cpus_subtract(&absent, &host->possible);
    int first = pmc_cpus_next(&absent, 0);
    if (first >= 0)
        pmc_error_set(error, PMC_OFFLINE, "GET /api/v1/host lists the CPUs that are online",
                      "this host has no CPU %d", first);
    else
        pmc_error_set(error, PMC_UNSUPPORTED, "name the CPUs to use", "every CPU is isolated");
    if (pmc_cpus_count(cpus) == 0)
        return pmc_fail_within(error, "cpus");
    return first < 0 || do_without(object, "cpus", error);
}

static bool choose_clock(struct pmc_slice *slice, struct pmc_error *error)
{
    enum pmc_clock wanted = slice->spec->clock, best = slice->slices->timebase.best;

    /* The better clocks come first, and a CPU that has RDTSCP has RDTSC. */
    slice->run_spec.clock = PMC_MAX(wanted, best);
    if (wanted == PMC_CLOCK_AUTO || wanted >= best)
        return true;
    pmc_error_set(error, PMC_UNSUPPORTED, "use clock: auto", "this CPU has no %s; its clock is %s",
                  pmc_clock_name(wanted), pmc_clock_name(best));
    return do_without(slice->object, "clock", error);
}

static enum pmc_counter_choice best_counter(const struct pmc_slice *slice,
                                            const struct pmc_cpus *cpus, struct pmc_error *error)
{
    const struct pmc_slices *slices = slice->slices;
    struct pmc_cpus online = *cpus;

    if (slice->run_spec.workload->run)
        return pmc_thread_counters_probe(slices->host, slices->catalogue, sched_getcpu(), error);
    pmc_cpus_intersect(&online, &slices->host->online);
    int first = pmc_cpus_next(&online, 0);
    return pmc_observe_probe(slice, first < 0 ? sched_getcpu() : first, error) ? PMC_COUNTER_READ
                                                                               : PMC_COUNTER_NONE;
}

static bool choose_counter(struct pmc_slice *slice, const struct pmc_cpus *cpus,
                           struct pmc_error *error)
{
    enum pmc_counter_choice wanted = slice->spec->counter;
    enum pmc_counter_choice best =
        wanted == PMC_COUNTER_NONE ? wanted : best_counter(slice, cpus, error);

    /* The better ways come first here too. */
    slice->run_spec.counter = PMC_MAX(wanted, best);
    if (wanted != PMC_COUNTER_AUTO)
        return wanted >= best || do_without(slice->object, "counter", error);
    if (best == PMC_COUNTER_NONE)
        pmc_gaps_set(&slice->object->gaps, "ipc", error);
    return true;
}

static bool add_cpus(struct pmc_slice *slice, const struct pmc_cpus *cpus, struct pmc_error *error)
{
    const struct pmc_slice_spec *spec = slice->spec;
    const struct pmc_run_spec *run_spec = &slice->run_spec;

    slice->results = pmc_results_new(run_spec, cpus, slice->object->name, slice->object->job);
    slice->info = pmc_labels_new(
        "workload", pmc_workload_names[spec->workload], "variant",
        run_spec->workload->has_variants ? pmc_surface_names[spec->variant] : NULL, "iterations",
        spec->iterations ? PMC_DECIMAL(spec->iterations) : NULL, "pattern", patterns[spec->pattern],
        "clock", pmc_clock_name(run_spec->clock), "counter", counters[run_spec->counter]);
    if (!slice->results || !slice->info)
        return pmc_fail_memory(error);

    slice->count = slice->results->count;
    for (size_t i = 0; i < slice->count; i++) {
        struct pmc_cpu_results *cpu_results = &slice->results->cpus[i];

        slice->cpus[i].slice = slice;
        slice->cpus[i].cpu_results = cpu_results;
        slice->cpus[i].cpu = cpu_results->cpu;
    }
    return true;
}

static bool slice_open(struct pmc_object *object, const struct pmc_object *replaced,
                       struct pmc_error *error)
{
    const struct pmc_slice_spec *spec = object->spec;
    const struct pmc_workload *workload = &pmc_workloads[spec->workload];
    struct pmc_cpus cpus;

    if (!choose_cpus(object, &cpus, error))
        return false;
    struct pmc_slice *slice =
        calloc(1, sizeof *slice + pmc_cpus_count(&cpus) * sizeof *slice->cpus);
    if (!slice)
        return pmc_fail_memory(error);
    object->self = slice;
    *slice = (struct pmc_slice){
        .object = object,
        .slices = object->module,
        .spec = spec,
        .method = workload->run ? &pmc_workload_method : &pmc_observe_method,
        .run_spec = {.workload = workload,
                     .iterations = spec->iterations,
                     .variant = spec->variant},
    };
    return choose_clock(slice, error) && choose_counter(slice, &cpus, error) &&
           add_cpus(slice, &cpus, error) && pmc_slice_history_open(slice, error) &&
           pmc_share_book(slice, replaced ? replaced->self : NULL, error);
}

static void slice_run(struct pmc_object *object, bool running)
{
    struct pmc_slice *slice = object->self;
    bool pins = slice->run_spec.workload->run && slice->run_spec.counter != PMC_COUNTER_NONE;

    pmc_pinner_set(&slice->pinner, slice->slices->counters, running && pins ? object : NULL);
    if (running)
        pmc_schedule_start(slice);
    else
        pmc_schedule_stop(slice);
}

static void slice_reset(struct pmc_object *object)
{
    struct pmc_slice *slice = object->self;

    pmc_pool_lock(slice->slices->pool);
    pmc_results_reset(slice->results);
    pmc_pool_unlock(slice->slices->pool);
}

static void put_means(const struct pmc_slice *slice, json_t *document)
{
    json_object_set_new(document, "clock", json_string(pmc_clock_name(slice->run_spec.clock)));
    json_object_set_new(document, "counter", json_string(counters[slice->run_spec.counter]));
    if (!slice->run_spec.workload->run && slice->run_spec.counter != PMC_COUNTER_NONE)
        json_object_set_new(document, "source", pmc_ipc_source(slice->slices->counters));
}

static void slice_read(struct pmc_object *object, json_t *reading)
{
    struct pmc_slice *slice = object->self;

    pmc_schedule_review(slice);
    put_means(slice, reading);
    pmc_pool_lock(slice->slices->pool);
    pmc_results_describe(slice->results, object->reads_totals, reading);
    pmc_pool_unlock(slice->slices->pool);
    /* Runs went on meanwhile, and the gaps and the log must account for all that is shown. */
    pmc_schedule_review(slice);
}

static bool slice_collect(struct pmc_object *object, struct pmc_scrape *scrape)
{
    struct pmc_slice *slice = object->self;

    scrape->count(scrape, &info_family, slice->results->labels, slice->info, 1);
    pmc_pool_lock(slice->slices->pool);
    pmc_results_collect(slice->results, scrape);
    pmc_pool_unlock(slice->slices->pool);
    return true;
}

json_t *pmc_slice_earlier_totals(const struct pmc_object *object)
{
    const struct pmc_slice *slice = object->self;

    pmc_pool_lock(slice->slices->pool);
    json_t *cpus = pmc_results_describe_earlier(slice->results);
    pmc_pool_unlock(slice->slices->pool);
    return cpus;
}

static void slice_explain(struct pmc_object *object, json_t *report)
{
    const struct pmc_slice *slice = object->self;

    put_means(slice, report);
    if (!slice->run_spec.workload->run)
        return;
    json_object_set_new(report, "run_seconds", json_real((double)slice->cost / PMC_SECOND));
    json_object_set_new(report, "cpu_share",
                        json_real(slice->spec->period ? slice->load / PMC_WHOLE_CPU : 1));
}

static json_t *slice_save(struct pmc_object *object)
{
    struct pmc_slice *slice = object->self;

    pmc_pool_lock(slice->slices->pool);
    json_t *saved = pmc_results_save(slice->results);
    pmc_pool_unlock(slice->slices->pool);
    return saved;
}

static bool slice_restore(struct pmc_object *object, json_t *saved)
{
    struct pmc_slice *slice = object->self;

    slice->results->hertz = pmc_timebase_hertz(&slice->slices->timebase);
    return pmc_results_restore(slice->results, saved);
}

static void slice_destroy(struct pmc_object *object)
{
    struct pmc_slice *slice = object->self;

    slice_run(object, false);
    pmc_share_release(slice);
    pmc_history_free(object->history);
    object->history = NULL;
    pmc_results_free(slice->results);
    pmc_labels_free(slice->info);
    free(slice);
}

const struct pmc_kind pmc_slice_kind = {
    .name = "slice",
    .plural = "slices",
    .collector = "slice",
    .fields = fields,
    .spec_size = sizeof(struct pmc_slice_spec),
    .uses_pmu = true,
    .plan = slice_plan,
    .open = slice_open,
    .run = slice_run,
    .reset = slice_reset,
    .read = slice_read,
    .collect = slice_collect,
    .explain = slice_explain,
    .destroy = slice_destroy,
    .save = slice_save,
    .restore = slice_restore,
};
