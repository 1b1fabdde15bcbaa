/* Ten years at full speed for each preset and the default slice, on a stand-in for a Zen 4 server.
 */
#include <math.h>

#include "collectors/metric/preset_table.h"
#include "collectors/slice/internal.h"
#include "tests/unit/fake_machine.h"

#define HOUR (60 * PMC_MINUTE)

enum { MSR_TYPE = 11, POWER_TYPE = 12, UMC_TYPE = 13, HOURS = 10 * 365 * 24 };
enum { ENERGY_AT_350_WATTS = 1503 }; /* in the driver's units of 2^-32 J, each nanosecond */

/* The names are those that the presets use. The codes only set the stand-in's rates. */
static const char table[] =
    "[{\"EventName\": \"ex_ret_ops\", \"EventCode\": \"0x13\"},"
    " {\"EventName\": \"de_src_op_disp.all\", \"EventCode\": \"0x15\"},"
    " {\"EventName\": \"de_no_dispatch_per_slot.no_ops_from_frontend\", \"EventCode\": \"0x02\"},"
    " {\"EventName\": \"de_no_dispatch_per_slot.backend_stalls\", \"EventCode\": \"0x03\"},"
    " {\"EventName\": \"fp_ret_sse_avx_ops.all\", \"EventCode\": \"0xff\"},"
    " {\"EventName\": \"umc_cas_cmd.rd\", \"EventCode\": \"0x09\", \"Unit\": \"UMCPMC\"},"
    " {\"EventName\": \"umc_cas_cmd.wr\", \"EventCode\": \"0x04\", \"Unit\": \"UMCPMC\"},"
    " {\"MetricName\": \"total_dispatch_slots\", \"MetricExpr\": \"6 * r04\"}]";

static void boot_server(void)
{
    static const char *const files[][2] = {
        {"proc/cpuinfo", "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nbogomips\t: 4800.00"},
        {"tables/x86/mapfile.csv", "AuthenticAMD-25-0,v1,zen,core"},
        {"tables/x86/zen/all.json", table},
        {PMUS "cpu/format/event", "config:0-7"},
        {PMUS "msr/events/tsc", "event=0x00"},
        {PMUS "msr/events/mperf", "event=0x02"},
        {PMUS "power/type", "12"},
        {PMUS "power/cpumask", "0"},
        {PMUS "power/events/energy-pkg", "config=0x02"},
        {PMUS "power/events/energy-pkg.scale", "2.3283064365386962890625e-10"},
        {PMUS "amd_umc_0/type", "13"},
        {PMUS "amd_umc_0/cpumask", "0"},
        {PMUS "amd_umc_0/format/event", "config:0-7"},
    };
    static char tables[PATH_MAX];

    for (size_t i = 0; i < PMC_COUNT(files); i++)
        machine_write(files[i][0], files[i][1]);
    machine_boot_zen();
    snprintf(tables, sizeof tables, "%s/tables", machine.sysfs);
    pmc_catalogue_set_tables(machine.catalogue, tables);
}

static bool has_narrow_register(void)
{
    for (const struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        if (event->attr.type == UMC_TYPE ||
            (event->attr.type == MSR_TYPE && event->attr.config == IRPERF))
            return true;
    return false;
}

/* Then reads, as the daemon does by itself if a narrow register is open. */
static void pass_hours(uint64_t hours)
{
    struct fake_event *event = NULL;

    while ((event = fake_kernel_next(event)))
        if (event->attr.type == POWER_TYPE)
            event->rates[0] = ENERGY_AT_350_WATTS;
    fake_kernel_pass(hours * HOUR, hours * HOUR);
    while ((event = fake_kernel_next(event)))
        if (event->attr.type == UMC_TYPE && fake_event_count(event) >> 48)
            fail_msg("a memory controller's register has saturated");
    machine_read(0, "value");
    machine_await_repair();
}

/* Each count is so many times the first, and each share is what it was. */
static void assert_grown(json_t *first, double times)
{
    json_t *entry;
    size_t i;

    json_array_foreach(json_object_get(machine.reading, "events"), i, entry) {
        json_t *then = json_array_get(json_object_get(first, "events"), i);
        double expected = times * json_number_value(json_object_get(then, "value"));

        if (!(fabs(json_number_value(json_object_get(entry, "value")) / expected - 1) < 1e-9))
            fail_msg("expected %g, got %s", expected, json_dumps(entry, 0));
    }
    json_array_foreach(json_object_get(machine.reading, "metrics"), i, entry) {
        json_t *then = json_array_get(json_object_get(first, "metrics"), i);
        double expected = json_number_value(json_object_get(then, "value"));

        /* A rate divides by the real clock. */
        if (strstr(json_string_value(json_object_get(entry, "unit")), "/s"))
            continue;
        if (!(fabs(json_number_value(json_object_get(entry, "value")) / expected - 1) < 1e-9))
            fail_msg("expected %g, got %s", expected, json_dumps(entry, 0));
    }
}

static void run_for_ten_years(const char *preset)
{
    if (!machine_arm("{'preset': '%s'}", preset))
        fail_msg("%s: %s", preset, machine.error.detail);

    bool narrow = has_narrow_register();
    uint64_t step = narrow ? 4 : 240;

    fake_kernel.narrow = narrow ? IRPERF : 0; /* the stand-in would narrow major-faults too */
    pass_hours(step);

    json_t *first = json_incref(machine.reading);
    assert_true(json_array_size(json_object_get(first, "events")) > 0);
    for (uint64_t steps = 2; steps * step <= HOURS; steps++) {
        pass_hours(step);
        assert_grown(first, (double)steps);
        assert_int_equal(machine.group->gaps.count, 0);
    }
    json_decref(first);
}

static void every_preset_is_right_throughout_ten_years(void **state PMC_UNUSED)
{
    boot_server();
    for (const struct pmc_preset *preset = pmc_presets; preset->name; preset++)
        if (strcmp(preset->name, "contention") != 0) /* it reads no register */
            run_for_ten_years(preset->name);
}

static void ten_years_of_energy_come_out_in_joules(void **state PMC_UNUSED)
{
    boot_server();
    run_for_ten_years("power");
    assert_true(fabs(json_number_value(machine_read(0, "value")) / (HOURS * 3600.0) - 350) < 0.1);
}

static double count_of_first_cpu(struct pmc_object *slice, const char *name)
{
    json_t *reading = json_object();

    pmc_slice_kind.read(slice, reading);
    json_t *cpu = json_array_get(json_object_get(reading, "cpus"), 0);
    double count = json_number_value(json_object_get(cpu, name));

    json_decref(reading);
    return count;
}

static void the_default_slice_is_right_throughout_ten_years(void **state PMC_UNUSED)
{
    enum { STEP = 4, YEAR = HOURS / 10 };
    struct pmc_error *error = &machine.error;

    boot_server();
    machine.host->limits.sampling_share = 1;
    json_t *spec = json_pack("{s:s, s:s}", "workload", "observe", "period", "1s");
    struct pmc_slices *slices =
        pmc_slices_new(machine.host, machine.catalogue, machine.counters, error);
    struct pmc_object *object = pmc_object_new(&pmc_slice_kind, slices, "system", spec, error);

    assert_true(pmc_slice_kind.plan(object, error) && pmc_slice_kind.open(object, NULL, error));
    pmc_slice_kind.run(object, true);
    assert_true(has_narrow_register());

    /* Its timer follows the real clock, so the test makes the visits. */
    struct pmc_slice *slice = object->self;
    slice->aligned = true;
    for (uint64_t hours = STEP; hours <= HOURS; hours += STEP) {
        fake_kernel_pass(STEP * HOUR, STEP * HOUR);
        slice->method->visit(&slice->cpus[0], true);
        slice->method->review(&slice->cpus[0]);
        assert_int_equal(object->gaps.count, 0);
        if (hours % YEAR != 0)
            continue;
        assert_true(count_of_first_cpu(object, "instructions") ==
                    (double)(hours * HOUR * fake_rate(IRPERF)));
        assert_true(count_of_first_cpu(object, "cycles") ==
                    (double)(hours * HOUR * fake_rate(APERF)));
    }
    pmc_object_free(object);
    pmc_slices_free(slices);
    json_decref(spec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(every_preset_is_right_throughout_ten_years),
        MACHINE_TEST(ten_years_of_energy_come_out_in_joules),
        MACHINE_TEST(the_default_slice_is_right_throughout_ten_years),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
