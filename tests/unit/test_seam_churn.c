/* Known work amid random churn of cgroups, CPUs and the group itself, on the stand-in for BPF. */
#include "collectors/group/cgroup/hierarchy.h"
#include "tests/unit/fake_machine.h"

#define SPEC "{'events': 'r1,r2', 'cgroups': '/pmc-fake-*'}"

enum { CPUS = 2, CGROUPS = 4, SEEDS = 20, STEPS = 200 };

static struct {
    unsigned seed;
    uint64_t ids[CGROUPS];  /* 0 while it does not exist */
    uint64_t time[CGROUPS]; /* that it has run while the group did */
    bool stopped;
} model;

static unsigned pick(unsigned choices)
{
    return rand_r(&model.seed) % choices;
}

static void make_or_remove(void)
{
    unsigned which = pick(CGROUPS);
    char name[32];

    snprintf(name, sizeof name, "pmc-fake-%u", which);
    if (model.ids[which]) {
        fake_bpf_rmdir(model.ids[which]);
        model.ids[which] = 0;
    } else {
        model.ids[which] = fake_bpf_mkdir(fake_bpf.root, name, 0);
    }
}

static void work(void)
{
    unsigned which = pick(CGROUPS), time = 1 + pick(1000);
    int cpu = (int)pick(CPUS);

    if (!model.ids[which] || pmc_cpus_has(&fake_kernel.offline, cpu))
        return;
    fake_bpf_switch(cpu, model.ids[which]);
    fake_kernel_pass(time, time);
    fake_bpf_switch(cpu, fake_bpf.root);
    if (!model.stopped)
        model.time[which] += time;
}

static void plug_or_unplug(void)
{
    int cpu = (int)pick(CPUS);

    if (pmc_cpus_has(&fake_kernel.offline, cpu)) {
        fake_kernel_plug(cpu);
        machine_online("0-1");
    } else if (!pmc_cpus_count(&fake_kernel.offline)) {
        fake_kernel_unplug(cpu);
        machine_online(cpu == 0 ? "1" : "0");
    }
}

static void stop_or_start(void)
{
    model.stopped = !model.stopped;
    pmc_group_kind.run(machine.group, !model.stopped);
}

/* As the daemon does at its next start, with the totals that it saved or, after a kill, without. */
static void open_again(json_t *saved)
{
    json_t *spec = json_deep_copy(machine.group->filled);

    pmc_object_free(machine.group);
    machine.group = pmc_object_new(&pmc_group_kind, machine.groups, "g", spec, &machine.error);
    json_decref(spec);
    assert_true(pmc_group_kind.plan(machine.group, &machine.error));
    assert_true(pmc_group_kind.open(machine.group, NULL, &machine.error));
    assert_true(!saved || pmc_group_kind.restore(machine.group, saved));
    pmc_group_kind.run(machine.group, !model.stopped);
    json_decref(saved);
}

static void restart(void)
{
    open_again(pmc_group_kind.save(machine.group));
}

static void crash(void)
{
    open_again(NULL);
    memset(model.time, 0, sizeof model.time);
}

static void check(void)
{
    char key[80];

    machine_scrape();
    for (unsigned which = 0; which < CGROUPS; which++) {
        snprintf(key, sizeof key, "group_events_total cgroup=/pmc-fake-%u event=r2", which);
        if (model.time[which] || json_object_get(machine.series, key))
            assert_series(key, model.time[which] * fake_rate(2));
    }
}

static void every_total_is_exact_after_each_step(void **state PMC_UNUSED)
{
    static void (*const steps[])(void) = {
        work,           work,           work,          work,    work,  work, make_or_remove,
        make_or_remove, plug_or_unplug, stop_or_start, restart, crash, check};
    char mount[PATH_MAX];
    struct stat status;

    machine_boot_plain(CPUS, 1);
    if (pmc_hierarchy_find(machine.host, mount, &machine.error) != 2 || stat(mount, &status) != 0)
        skip();
    fake_bpf = (struct fake_bpf){.present = true, .lends_times = true, .root = status.st_ino};
    /* No scan would find the stand-in's cgroups, so another group keeps the tree. */
    struct pmc_object *keeper = machine_keep("{'events': 'r3', 'cgroups': '/pmc-none'}");
    assert_true(machine_arm(SPEC));

    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        model.seed = seed;
        for (int step = 0; step < STEPS; step++) {
            steps[pick(PMC_COUNT(steps))]();
            if (seed % 2) /* the others let steps gather between two reads */
                check();
        }
    }
    pmc_object_free(keeper);
}

int main(void)
{
    const struct CMUnitTest tests[] = {MACHINE_TEST(every_total_is_exact_after_each_step)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
