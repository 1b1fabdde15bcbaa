/* Event names on fixture sysfs trees, with this file in place of the kernel. */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "pmc/event.h"
#include "pmc/kernel.h"
#include "pmc/preset.h"

#define PMUS "bus/event_source/devices/"

struct tree {
    char root[32];
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_event *event; /* the last that was resolved */
    struct pmc_error error;
};

/* A kernel that, like AMD's since Zen 4, has every generic event but the back-end stalls. */
int pmc_perf_open(const struct perf_event_attr *attr, pid_t pid PMC_UNUSED, int cpu PMC_UNUSED,
                  int leader PMC_UNUSED, unsigned long flags PMC_UNUSED)
{
    assert_true(attr->disabled);
    errno = ENOENT;
    if (attr->type == PERF_TYPE_HARDWARE)
        return attr->config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND ? -1 : 1000;
    return -1;
}

void pmc_perf_close(int fd)
{
    assert_int_equal(fd, 1000);
}

static void put(const struct tree *tree, const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s/%s", tree->root, folder, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }

    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

/* Each file's name, then its text. */
static void put_all(const struct tree *tree, const char *folder, const char *const *files)
{
    for (; *files; files += 2)
        put(tree, folder, files[0], files[1]);
}

static int remove_entry(const char *path, const struct stat *status PMC_UNUSED, int kind PMC_UNUSED,
                        struct FTW *place PMC_UNUSED)
{
    return remove(path);
}

static void remove_folder(const struct tree *tree, const char *folder)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", tree->root, folder);
    assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static int set_up(void **state)
{
    struct tree *tree = *state = calloc(1, sizeof *tree);

    assert_non_null(tree);
    *tree = (struct tree){.root = "/tmp/pmc-event-XXXXXX"};
    assert_non_null(mkdtemp(tree->root));
    put(tree, "devices/system/cpu", "online", "0-7");
    tree->host = pmc_host_new(tree->root, "/proc", &tree->error);
    assert_non_null(tree->host);
    tree->catalogue = pmc_catalogue_new(tree->host, &tree->error);
    return !tree->catalogue;
}

static int tear_down(void **state)
{
    struct tree *tree = *state;

    free(tree->event);
    pmc_catalogue_free(tree->catalogue);
    pmc_host_free(tree->host);
    remove_folder(tree, "");
    free(tree);
    return 0;
}

static void add_core(const struct tree *tree)
{
    put_all(tree, PMUS "cpu", PMC_PAIRS("type", "4", "format/event", "config:0-7"));
}

static void add_power(const struct tree *tree)
{
    put_all(tree, PMUS "power",
            PMC_PAIRS("type", "11", "cpumask", "0,4", "format/event", "config:0-7",
                      "events/energy-pkg", "event=0x02", "events/energy-pkg.unit", "Joules",
                      "events/energy-pkg.scale", "2.3283064365386962890625e-10"));
}

static const struct pmc_event *attempt(struct tree *tree, const char *name, unsigned levels)
{
    free(tree->event);
    return tree->event = pmc_event_resolve(tree->catalogue, name, levels, &tree->error);
}

static const struct pmc_encoding *encodings(struct tree *tree, const char *name, size_t count)
{
    if (!attempt(tree, name, PMC_LEVEL_ALL))
        fail_msg("%s: %s", name, tree->error.detail);
    assert_int_equal(tree->event ? tree->event->count : 0, count);
    return tree->event->encodings;
}

static void assert_json(json_t *json, const char *expected)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);

    assert_non_null(text);
    assert_string_equal(text, expected);
    free(text);
    json_decref(json);
}

static void assert_cpus(const struct tree *tree, const struct pmc_pmu *pmu, const char *expected)
{
    struct pmc_cpus cpus;

    pmc_pmu_cpus(tree->catalogue, pmu, &cpus);

    json_t *text = pmc_cpus_json(&cpus);
    assert_string_equal(json_string_value(text), expected);
    json_decref(text);
}

static void modes_and_modifiers_set_the_exclude_bits(void **state)
{
    enum { U = PMC_LEVEL_USER, K = PMC_LEVEL_KERNEL, H = PMC_LEVEL_HYPERVISOR };
    static const struct {
        const char *name;
        unsigned mode;
        const char *excluded;
    } cases[] = {
        {"cycles", PMC_LEVEL_ALL, "[]"},
        {"cycles", U, "[\"kernel\",\"hypervisor\",\"guest\"]"},
        {"cycles", K, "[\"user\",\"hypervisor\",\"guest\"]"},
        {"cycles", H, "[\"user\",\"kernel\",\"guest\"]"},
        {"cycles", U | K | H, "[\"guest\"]"},
        {"cycles", PMC_LEVEL_GUEST, "[\"host\"]"},
        {"cycles", U | PMC_LEVEL_GUEST, "[\"kernel\",\"hypervisor\"]"},
        {"cycles:k", U, "[\"user\",\"hypervisor\",\"guest\"]"},
        {"cycles:GH", U, "[]"},
        {"cycles:pp", U, "[\"kernel\",\"hypervisor\",\"guest\"]"},
        {"cycles:k=0", PMC_LEVEL_ALL, "[\"kernel\",\"guest\"]"},
        {"cycles:u=1:k=1:mg=1:mh=0", U, "[\"hypervisor\",\"host\"]"},
        {"cpu/event=1/uG", K, "[\"kernel\",\"hypervisor\",\"host\"]"},
    };
    struct tree *tree = *state;

    add_core(tree);
    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        assert_non_null(attempt(tree, cases[i].name, cases[i].mode));

        json_t *encoding = pmc_encoding_json(tree->event->encodings);
        assert_json(json_incref(json_object_get(encoding, "exclude")), cases[i].excluded);
        json_decref(encoding);
    }
}

static void a_mode_that_a_pmu_cannot_honour_is_refused(void **state)
{
    struct tree *tree = *state;

    add_power(tree);
    assert_null(attempt(tree, "power/energy-pkg/", PMC_LEVEL_USER));
    assert_int_equal(tree->error.kind, PMC_UNSUPPORTED);
    assert_non_null(strstr(tree->error.detail, "privilege levels"));
    assert_null(attempt(tree, "page-faults", PMC_LEVEL_GUEST));
    assert_int_equal(tree->error.kind, PMC_UNSUPPORTED);
}

static void a_hybrid_cpu_counts_on_each_core_pmu(void **state)
{
    struct tree *tree = *state;

    put_all(tree, PMUS "cpu_core", PMC_PAIRS("type", "4", "cpus", "0-3"));
    put_all(tree, PMUS "cpu_atom", PMC_PAIRS("type", "10", "cpus", "4-11"));

    const struct pmc_encoding *both = encodings(tree, "instructions", 2);
    assert_true(both[0].pmu->hybrid && both[1].pmu->hybrid);
    assert_int_equal(both[0].attr.type, PERF_TYPE_HARDWARE);
    assert_int_equal(both[0].attr.config, 0xa00000001);
    assert_int_equal(both[1].attr.config, 0x400000001);
    assert_cpus(tree, both[0].pmu, "4-7");
    assert_cpus(tree, both[1].pmu, "0-3");

    both = encodings(tree, "r00c0", 2);
    assert_int_equal(both[0].attr.type, 10);
    assert_int_equal(both[1].attr.type, 4);
    assert_int_equal(both[0].attr.config, 0xc0);
    assert_int_equal(encodings(tree, "cpu_atom/LLC-loads/", 1)->attr.config, 0xa00000002);
}

static void a_package_event_has_its_scale_and_follows_the_cpumask(void **state)
{
    struct tree *tree = *state;

    add_power(tree);

    const struct pmc_pmu *pmu = encodings(tree, "power/energy-pkg/", 1)->pmu;
    assert_true(pmu->per_package);
    assert_true(tree->event->scale == 0x1p-32);
    assert_string_equal(tree->event->unit, "Joules");
    assert_cpus(tree, pmu, "0,4");
    put(tree, PMUS "power", "cpumask", "0,5");
    assert_cpus(tree, pmu, "0,5");
}

static void each_spelling_has_the_class_of_its_pmu(void **state)
{
    static const struct {
        const char *name;
        enum pmc_pmu_class class;
        uint32_t type;
    } cases[] = {
        {"cycles", PMC_PMU_CORE, PERF_TYPE_HARDWARE},
        {"r11", PMC_PMU_CORE, 8},
        {"armv8_pmuv3/config=0xb00000002/", PMC_PMU_CORE, 8},
        {"l2d_cache", PMC_PMU_CORE, 8},
        {"arm_dsu/l2d_cache/", PMC_PMU_OTHER, 9},
        {"software/config=2/", PMC_PMU_SOFTWARE, PERF_TYPE_SOFTWARE},
        {"perf::PERF_COUNT_SW_PAGE_FAULTS", PMC_PMU_SOFTWARE, PERF_TYPE_SOFTWARE},
        {"energy-pkg", PMC_PMU_OTHER, 11},
        {"power/r2/", PMC_PMU_OTHER, 11},
        {"sched:sched_switch", PMC_PMU_TRACEPOINT, PERF_TYPE_TRACEPOINT},
    };
    struct tree *tree = *state;

    add_power(tree);
    put_all(tree, PMUS "armv8_pmuv3_0",
            PMC_PAIRS("type", "8", "cpus", "0-7", "events/l2d_cache", "config=0x16"));
    put_all(tree, PMUS "arm_dsu_0",
            PMC_PAIRS("type", "9", "cpumask", "0", "events/l2d_cache", "config=0x16"));
    put(tree, "kernel/tracing/events/sched/sched_switch", "id", "300");
    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        const struct pmc_encoding *encoding = encodings(tree, cases[i].name, 1);

        assert_int_equal(encoding->pmu->class, cases[i].class);
        assert_int_equal(encoding->attr.type, cases[i].type);
    }
    assert_null(attempt(tree, "arm*/l2d_cache/", PMC_LEVEL_ALL));
    assert_null(attempt(tree, "power/cycles/", PMC_LEVEL_ALL));
    assert_null(attempt(tree, "armv8_pmuv3/page-faults/", PMC_LEVEL_ALL));
}

static void a_driver_may_come_and_go(void **state)
{
    struct tree *tree = *state;

    assert_null(attempt(tree, "power/energy-pkg/", PMC_LEVEL_ALL));
    assert_int_equal(tree->error.kind, PMC_NO_PMU);
    add_power(tree);

    const struct pmc_pmu *pmu = encodings(tree, "power/energy-pkg/", 1)->pmu;
    assert_ptr_equal(encodings(tree, "power/event=1/", 1)->pmu, pmu);
    remove_folder(tree, PMUS "power");
    assert_null(attempt(tree, "power/energy-pkg/", PMC_LEVEL_ALL));
    assert_string_equal(pmu->name, "power");
    assert_cpus(tree, pmu, "");
}

static void an_encoding_says_what_its_driver_leaves_to_the_reader(void **state)
{
    static const struct {
        const char *name;
        unsigned width;
        bool saturates, always_advances;
    } cases[] = {
        {"cycles", .always_advances = true},
        {"instructions:uk", .always_advances = true},
        {"instructions:u", .width = 0},
        {"branch-misses", .width = 0},
        {"cpu-clock", .width = 0},
        {"msr/event=1/", .always_advances = true},
        {"msr/event=4/", .width = 0}, /* SMIs */
        {"msr/event=6/", .width = 48, .always_advances = true},
        {"power/energy-pkg/", .always_advances = true},
        {"amd_df/config=7/", .width = 48},
        {"amd_umc/config=10/", .width = 48, .saturates = true},
    };
    struct tree *tree = *state;

    add_core(tree);
    add_power(tree);
    put_all(tree, PMUS "msr", PMC_PAIRS("type", "12", "format/event", "config:0-63"));
    put_all(tree, PMUS "amd_df", PMC_PAIRS("type", "13", "cpumask", "0"));
    put_all(tree, PMUS "amd_umc_11", PMC_PAIRS("type", "14", "cpumask", "0"));
    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        const struct pmc_encoding *encoding = encodings(tree, cases[i].name, 1);

        assert_int_equal(encoding->width, cases[i].width);
        assert_int_equal(encoding->top_rate > 0, cases[i].width > 0);
        assert_int_equal(encoding->saturates, cases[i].saturates);
        assert_int_equal(encoding->always_advances, cases[i].always_advances);
    }
}

static void no_core_event_counts_guests_where_kvm_gives_them_the_pmu(void **state)
{
    struct tree *tree = *state;

    add_core(tree);
    add_power(tree);
    put(tree, "module/kvm_amd/parameters", "enable_mediated_pmu", "N");
    assert_false(encodings(tree, "cycles", 1)->attr.exclude_guest);

    put(tree, "module/kvm_amd/parameters", "enable_mediated_pmu", "Y");
    assert_true(encodings(tree, "cycles", 1)->attr.exclude_guest);
    assert_true(encodings(tree, "cpu/event=0xc0/", 1)->attr.exclude_guest);
    assert_false(encodings(tree, "power/energy-pkg/", 1)->attr.exclude_guest); /* it would refuse */
    assert_null(attempt(tree, "cycles", PMC_LEVEL_GUEST));
    assert_int_equal(tree->error.kind, PMC_UNSUPPORTED);
    assert_non_null(strstr(tree->error.hint, "enable_mediated_pmu"));
}

static void a_preset_takes_the_first_choice_that_the_host_counts(void **state)
{
    struct tree *tree = *state;

    assert_null(pmc_preset_sets(tree->catalogue, "ipc", &tree->error));
    assert_int_equal(tree->error.kind, PMC_NO_PMU);
    add_core(tree);
    assert_json(pmc_preset_sets(tree->catalogue, "ipc", &tree->error),
                "[[\"instructions\",\"cycles\"]]");
    assert_json(pmc_preset_sets(tree->catalogue, "stalls", &tree->error),
                "[[\"cycles\",\"stalled-cycles-frontend\"]]");
    assert_null(pmc_preset_sets(tree->catalogue, "stals", &tree->error));
    assert_int_equal(tree->error.kind, PMC_INVALID);
    assert_non_null(strstr(tree->error.hint, "did you mean stalls?"));
}

static void any_name_gives_an_event_or_a_cause_and_a_remedy(void **state)
{
    static const char *const pieces[] = {
        "cpu", "power", "software", "tracepoint", "skl", "perf", "cycles", "r1",         "event",
        "L1D", "u",     "k=0",      "config",     "..",  "0x1",  "sched",  "energy-pkg", "miss",
        "/",   "/",     ":",        "::",         ",",   "=",    "*",      "-",          "."};
    struct tree *tree = *state;
    unsigned seed = 1;

    add_core(tree);
    add_power(tree);
    for (int round = 0; round < 400; round++) {
        char name[128] = "", *end = name;

        for (int count = rand_r(&seed) % 7; count > 0; count--)
            end = stpcpy(end, pieces[rand_r(&seed) % PMC_COUNT(pieces)]);
        tree->error = (struct pmc_error){0};
        if (attempt(tree, name, PMC_LEVEL_ALL)) {
            assert_int_not_equal(tree->event->encodings->attr.type, PERF_TYPE_TRACEPOINT);
            continue;
        }
        assert_true(tree->error.detail[0] && tree->error.hint[0]);
        assert_true(tree->error.kind == PMC_INVALID || tree->error.kind == PMC_FORBIDDEN ||
                    pmc_error_is_hosts(&tree->error));
    }
}

static void top_down_events_know_their_slots_on_big_cores_alone(void **state)
{
    struct tree *tree = *state;

    put_all(tree, PMUS "cpu_core",
            PMC_PAIRS("type", "4", "cpus", "0-3", "events/slots", "config=0x400",
                      "events/topdown-retiring", "config=0x8000"));
    put_all(tree, PMUS "cpu_atom",
            PMC_PAIRS("type", "10", "cpus", "4-7", "events/topdown-retiring", "config=0xc2"));

    const struct pmc_encoding *both = encodings(tree, "topdown-retiring:u", 2);
    struct pmc_encoding slots = pmc_encoding_slots(&both[1]);
    assert_int_equal(both[0].topdown, PMC_TOPDOWN_NONE);
    assert_int_equal(both[1].topdown, PMC_TOPDOWN_METRIC);
    assert_int_equal(slots.topdown, PMC_TOPDOWN_SLOTS);
    assert_memory_equal(&slots.attr, &encodings(tree, "slots:u", 1)->attr, sizeof slots.attr);
    both = encodings(tree, "r400", 2);
    assert_int_equal(both[0].topdown, PMC_TOPDOWN_NONE);
    assert_int_equal(both[1].topdown, PMC_TOPDOWN_SLOTS);
}

static void a_snapshot_event_is_marked(void **state)
{
    struct tree *tree = *state;

    add_power(tree);
    put_all(tree, PMUS "power/events", PMC_PAIRS("level", "event=3", "level.snapshot", "1"));
    assert_true(attempt(tree, "power/level/", PMC_LEVEL_ALL)->snapshot);
    assert_false(attempt(tree, "power/energy-pkg/", PMC_LEVEL_ALL)->snapshot);
}

static void a_cpumask_opens_on_the_core_die_or_package_of_each_wanted_cpu(void **state)
{
    static const struct {
        const char *mask, *wanted, *expected;
    } cases[] = {
        {"0,2,4,6", "0", "0"}, {"0,2,4,6", "3,7", "2,6"}, /* a CPU for each core */
        {"0,4,6", "3", "0"},   {"0,4,6", "5", "4"},       /* for each die */
        {"0,4", "7", "4"},     {"1,4", "0-4", "1,4"},     /* for each package */
        {"4", "0-3", ""},                                 /* a PMU in one package */
    };
    static const char *const dies[] = {"0-3", "0-3", "4-5", "6-7"};
    struct tree *tree = *state;
    struct pmc_cpus wanted, cpus;
    char folder[64], core[8];

    for (int cpu = 0; cpu < 8; cpu++) {
        snprintf(folder, sizeof folder, "devices/system/cpu/cpu%d/topology", cpu);
        snprintf(core, sizeof core, "%d-%d", cpu & ~1, cpu | 1);
        put_all(tree, folder,
                PMC_PAIRS("thread_siblings_list", core, "die_cpus_list", dies[cpu / 2],
                          "physical_package_id", cpu < 4 ? "0" : "1"));
    }
    add_power(tree);
    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        put(tree, PMUS "power", "cpumask", cases[i].mask);
        assert_true(pmc_cpus_parse(cases[i].wanted, &wanted, &tree->error));
        pmc_pmu_cpus_for(tree->catalogue, encodings(tree, "energy-pkg", 1)->pmu, &wanted, &cpus);

        json_t *text = pmc_cpus_json(&cpus);
        assert_string_equal(json_string_value(text), cases[i].expected);
        json_decref(text);
    }
}

static void cpu_lists_take_the_kernels_groups_and_node_exporters_stride(void **state)
{
    static const char *const cases[][2] = {
        {"0-7:2", "\"0,2,4,6\""},
        {"1-10:5,20", "\"1,6,20\""},
        {"100-160:2/25", "\"100-101,125-126,150-151\""}, /* as in kernel-parameters.rst */
        {"0-3:4/4", "\"0-3\""},
        {"0-7:0"},
        {"0-7:3/2"},
        {"0-7:1/0"},
        {"0-7/2"},
        {"3:2"},
        {"0-7:"},
        {"allx"},
    };
    struct tree *tree = *state;
    struct pmc_cpus cpus, all;

    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        assert_int_equal(pmc_cpus_parse(cases[i][0], &cpus, &tree->error), !!cases[i][1]);
        if (cases[i][1])
            assert_json(pmc_cpus_json(&cpus), cases[i][1]);
    }
    assert_true(pmc_cpus_parse("0-N", &cpus, &tree->error));
    assert_true(pmc_cpus_parse("ALL", &all, &tree->error));
    assert_memory_equal(&cpus, &all, sizeof cpus);
    assert_true(pmc_cpus_has(&all, sched_getcpu()));
}

static json_t *sets_of(struct tree *tree, const char *text)
{
    json_t *texts = json_pack("[s]", text);
    json_t *sets = pmc_event_list_sets(tree->catalogue, texts, 4, &tree->error);

    json_decref(texts);
    return sets;
}

static void a_list_has_perfs_commas_braces_and_patterns(void **state)
{
    static const char *const cases[][2] = {
        {"{task-clock,page-faults}", "task-clock page-faults"},
        {" a , {b, cpu/x=1,y=2/}:u,c,", "a c | b:u cpu/x=1,y=2/u"},
        {"{a,b},{a,c}", "a b | a c"},
        {"imc/reads,imc/writes,cpu/a,b/k", "imc/reads imc/writes cpu/a,b/k"},
        {"sys:open,sys:open*", "sys:open sys:openat"},
        {"{s*:?lose:u,none:*}", "sys:close:u none:*"},
    };
    static const char *const refusals[][3] = {
        {"a,{b,c", "[1]", "braces"},    {"a}", "[0]", "braces"},      {"{a,{b}}", "[0]", "braces"},
        {"{}", "[0]", "not a set"},     {"{a}b", "[0]", "not a set"}, {"a,b,a", "[2]", "twice"},
        {"a,b,sys:*", "[2]", "most 4"},
    };
    struct tree *tree = *state;
    json_t *set, *name;
    size_t s, n;

    put(tree, "kernel/tracing", "available_events", "sys:open\nsys:openat\nsys:close");
    put(tree, "kernel/tracing/events", "enable", "0");
    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        json_t *sets = sets_of(tree, cases[i][0]);
        char text[128] = "", *end = text;

        json_array_foreach(sets, s, set)
            json_array_foreach(set, n, name)
                end = stpcpy(stpcpy(end, n ? " " : s ? " | " : ""), json_string_value(name));
        assert_string_equal(text, cases[i][1]);
        json_decref(sets);
    }
    for (size_t i = 0; i < PMC_COUNT(refusals); i++) {
        assert_null(sets_of(tree, refusals[i][0]));
        assert_int_equal(tree->error.kind, PMC_INVALID);
        assert_string_equal(tree->error.field, refusals[i][1]);
        assert_non_null(strstr(tree->error.detail, refusals[i][2]));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(modes_and_modifiers_set_the_exclude_bits),
        TEST(a_mode_that_a_pmu_cannot_honour_is_refused),
        TEST(a_hybrid_cpu_counts_on_each_core_pmu),
        TEST(a_package_event_has_its_scale_and_follows_the_cpumask),
        TEST(each_spelling_has_the_class_of_its_pmu),
        TEST(top_down_events_know_their_slots_on_big_cores_alone),
        TEST(a_snapshot_event_is_marked),
        TEST(a_cpumask_opens_on_the_core_die_or_package_of_each_wanted_cpu),
        TEST(cpu_lists_take_the_kernels_groups_and_node_exporters_stride),
        TEST(a_list_has_perfs_commas_braces_and_patterns),
        TEST(a_driver_may_come_and_go),
        TEST(an_encoding_says_what_its_driver_leaves_to_the_reader),
        TEST(no_core_event_counts_guests_where_kvm_gives_them_the_pmu),
        TEST(a_preset_takes_the_first_choice_that_the_host_counts),
        TEST(any_name_gives_an_event_or_a_cause_and_a_remedy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
