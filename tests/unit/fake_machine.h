/* A made-up sysfs tree with groups armed on it, for the tests that stand in for the kernel. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/group/core/group.h"
#include "pmc/duration.h"
#include "pmc/group.h"
#include "pmc/text.h"
#include "tests/unit/fake_bpf.h"
#include "tests/unit/fake_kernel.h"

#define PMUS               "bus/event_source/devices/"
#define MACHINE_TEST(test) cmocka_unit_test_setup_teardown(test, machine_set_up, machine_tear_down)

static struct machine {
    char sysfs[32], procfs[40];
    struct pmc_host *host;
    struct pmc_catalogue *catalogue;
    struct pmc_counters *counters;
    struct pmc_groups *groups;
    struct pmc_object *group; /* the one last armed */
    struct pmc_error error;   /* why it was not */
    bool from_config;
    json_t *series; /* of the last scrape: "family label=value ..." to its value */
    json_t *reading;
} machine;

static inline void machine_write(const char *name, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", machine.sysfs, name);
    for (char *slash = path + strlen(machine.sysfs); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static inline void machine_online(const char *cpus)
{
    machine_write("devices/system/cpu/online", cpus);
    if (machine.host)
        pmc_host_refresh(machine.host);
}

/* The made-up procfs has sysctls of its own, and this process as it really is. */
static inline void machine_link_proc(const char *name)
{
    char real[PATH_MAX], link[PATH_MAX];

    snprintf(real, sizeof real, "/proc/%s", name);
    snprintf(link, sizeof link, "%s/%s", machine.procfs, name);
    assert_int_equal(symlink(real, link), 0);
}

/* Call it once the PMUs are written. The CPUs fill one socket after the other. */
static inline void machine_boot(int cpus, int sockets)
{
    char name[80], text[16];

    for (int cpu = 0; cpu < cpus; cpu++) {
        snprintf(name, sizeof name, "devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
        snprintf(text, sizeof text, "%d", cpu * sockets / cpus);
        machine_write(name, text);
    }
    snprintf(text, sizeof text, "0-%d", cpus - 1);
    machine_write("devices/system/cpu/possible", text);
    machine_online(text);

    machine_write("proc/sys/kernel/nmi_watchdog", "0");
    snprintf(machine.procfs, sizeof machine.procfs, "%s/proc", machine.sysfs);
    machine_link_proc("self");
    machine_link_proc(PMC_DECIMAL(getpid()));

    assert_non_null(machine.host = pmc_host_new(machine.sysfs, machine.procfs, &machine.error));
    assert_non_null(machine.catalogue = pmc_catalogue_new(machine.host, &machine.error));
    assert_non_null(machine.counters =
                        pmc_counters_new(machine.host, machine.catalogue, &machine.error));
    assert_non_null(machine.groups = pmc_groups_new(machine.host, machine.catalogue,
                                                    machine.counters, &machine.error));
}

/* With one core PMU, whose event rN counts N + 1 in each nanosecond. */
static inline void machine_boot_plain(int cpus, int sockets)
{
    machine_write(PMUS "cpu/type", "4");
    machine_boot(cpus, sockets);
}

enum { APERF = 1, IRPERF = 6 };

/* With one CPU that has AMD's free-running registers. */
static inline void machine_boot_zen(void)
{
    machine_write(PMUS "msr/type", "11");
    machine_write(PMUS "msr/format/event", "config:0-63");
    machine_write(PMUS "msr/events/aperf", "event=0x01");
    machine_write(PMUS "msr/events/irperf", "event=0x06");
    machine_boot_plain(1, 1);
    fake_kernel.narrow = IRPERF;
}

/* Arms and starts a group in place of the last. The spec is JSON with single quotes. */
static inline PMC_PRINTF(1, 2) bool machine_arm(const char *format, ...)
{
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';

    json_t *spec = json_loads(text, 0, NULL);
    pmc_object_free(machine.group);
    size_t others = fake_kernel.open;
    machine.group = pmc_object_new(&pmc_group_kind, machine.groups, "g", spec, &machine.error);
    json_decref(spec);
    assert_non_null(machine.group);

    machine.group->from_config = machine.from_config;
    if (pmc_group_kind.plan(machine.group, &machine.error) &&
        pmc_group_kind.open(machine.group, NULL, &machine.error)) {
        assert_true(fake_kernel.open - others <= machine.group->needs.descriptors);
        pmc_group_kind.run(machine.group, true);
        return true;
    }
    pmc_object_free(machine.group);
    machine.group = NULL;
    return false;
}

/* Arms a group that stays while others are armed. */
static inline struct pmc_object *machine_keep(const char *spec)
{
    assert_true(machine_arm("%s", spec));
    struct pmc_object *kept = machine.group;
    machine.group = NULL;
    return kept;
}

/* Puts such a group in place of the last. */
static inline void machine_use(struct pmc_object *kept)
{
    pmc_object_free(machine.group);
    machine.group = kept;
}

/* Lets the time pass after which the group tries again what it could not do. */
static inline void machine_await_repair(void)
{
    struct pmc_timer *timer = &((struct pmc_group *)machine.group->self)->run.repair;

    if (timer->due)
        timer->fire(timer->data);
}

static inline void note_real(struct pmc_scrape *scrape PMC_UNUSED, const struct pmc_family *family,
                             struct pmc_labels *outer, struct pmc_labels *inner, double value)
{
    const struct pmc_labels *both[] = {outer, inner};
    char key[512], *end = stpcpy(key, family->name + strlen("pmc_"));

    for (size_t i = 0; i < 2 && both[i]; i++)
        for (const char *const *pair = both[i]->pairs; *pair; pair += 2)
            if (strcmp(pair[1], "g") != 0 && strcmp(pair[0], "kind") != 0)
                end += sprintf(end, " %s=%s", pair[0], pair[1]);
    assert_null(json_object_get(machine.series, key));
    json_object_set_new(machine.series, key, json_real(value));
}

static inline void note_count(struct pmc_scrape *scrape, const struct pmc_family *family,
                              struct pmc_labels *outer, struct pmc_labels *inner, uint64_t count)
{
    note_real(scrape, family, outer, inner, (double)count);
}

/* Fills `series`, with times in nanoseconds, and with no pmc_ in front and no group's name. */
static inline bool machine_scrape(void)
{
    struct pmc_scrape scrape = {.count = note_count, .seconds = note_count, .real = note_real};

    json_decref(machine.series);
    machine.series = json_object();
    pmc_groups_fetch(machine.groups);
    bool good = pmc_group_kind.collect(machine.group, &scrape);
    pmc_gaps_collect(&machine.group->gaps, &scrape);
    assert_true(json_object_size(machine.series) <= machine.group->needs.series);
    return good;
}

#define assert_absent(key) assert_null(json_object_get(machine.series, key))
#define assert_series(key, value)                                                                  \
    do {                                                                                           \
        if (!json_object_get(machine.series, key))                                                 \
            fail_msg("no %s in %s", key, json_dumps(machine.series, JSON_INDENT(1)));              \
        assert_int_equal(json_real_value(json_object_get(machine.series, key)), value);            \
    } while (0)

/* A field of one event in a fresh reading. */
static inline json_t *machine_read(size_t event, const char *field)
{
    json_decref(machine.reading);
    machine.reading = json_object();
    pmc_group_kind.read(machine.group, machine.reading);
    return json_object_get(json_array_get(json_object_get(machine.reading, "events"), event),
                           field);
}

static inline int machine_set_up(void **state PMC_UNUSED)
{
    machine = (struct machine){.sysfs = "/tmp/pmc-sysfs-XXXXXX"};
    fake_kernel_reset();
    fake_bpf = (struct fake_bpf){0};
    return !mkdtemp(machine.sysfs);
}

static inline int remove_entry(const char *path, const struct stat *status PMC_UNUSED,
                               int type PMC_UNUSED, struct FTW *place PMC_UNUSED)
{
    return remove(path);
}

static inline int machine_tear_down(void **state PMC_UNUSED)
{
    pmc_object_free(machine.group);
    pmc_groups_free(machine.groups);
    pmc_counters_free(machine.counters);
    pmc_catalogue_free(machine.catalogue);
    pmc_host_free(machine.host);
    json_decref(machine.series);
    json_decref(machine.reading);
    return nftw(machine.sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS) || fake_kernel.open;
}
