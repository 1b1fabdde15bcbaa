/* How records of interrupts and idle time divide a count. The event counts one each nanosecond. */
#include "collectors/counter/boundary_tracepoints.h"
#include "collectors/counter/counters.h"
#include "tests/unit/fake_machine.h"

/* The boundaries by their letters in a script: capitals enter a context, and small ones leave. */
static const char letters[] = "iIsShH";

static const struct pmc_pmu pmu = {.name = "cpu"};
static const struct pmc_encoding cycles = {&pmu, .attr.type = PERF_TYPE_HARDWARE};
static struct pmc_set_event member = {.encoding = &cycles};
static struct pmc_boundaries boundaries;
static struct pmc_set set = {.events = &member, .count = 1, .boundaries = &boundaries};
static struct pmc_table table;
static struct pmc_counter counter = {&set, .table = &table};

static void start(enum pmc_filter interrupts, enum pmc_filter idle)
{
    size_t culprit;

    boundaries = (struct pmc_boundaries){interrupts, idle, .count = strlen(letters)};
    for (size_t i = 0; letters[i]; i++) {
        boundaries.attrs[i] = (struct perf_event_attr){
            .type = PERF_TYPE_TRACEPOINT, .config = letters[i], .watermark = 1};
        boundaries.items[i] = (struct pmc_boundary){.context = 1 << i / 2, .enters = i % 2};
    }

    if (!machine.host)
        machine_boot_plain(1, 1);
    set.counters = machine.counters;
    assert_true(pmc_set_open(&set));
    assert_true(pmc_counter_attach(&counter, pmc_set_row(&set, &table, 0, 0),
                                   (struct pmc_perf_target){0}, &culprit));
    pmc_counter_run(&counter, true);
}

static void end(void)
{
    pmc_counter_close(&counter);
    pmc_table_clear(&table);
    pmc_set_close(&set);
    pmc_background_finish(machine.counters->tracepoints.background);
}

/* A digit is that long on the PMU, and a dash is a time off it. False if a record was lost. */
static bool play(const char *script)
{
    bool fitted = true;

    for (; *script; script++) {
        uint64_t time = *script >= '0' && *script <= '9' ? *script - '0' : 0;

        for (struct fake_event *event = NULL; (event = fake_kernel_next(event));) {
            fake_event_pass(event, *script == '-' ? 100 : time, time);
            if (event->attr.config == (uint64_t)*script)
                fitted &= fake_event_fire(event);
        }
    }
    return fitted;
}

/* What has been kept since the last call, and the time that went unseen. */
static struct pmc_delta *take(void)
{
    static struct pmc_delta delta;
    struct pmc_totals *row = table.rows;

    assert_true(pmc_counter_fetch(&counter));
    pmc_counter_fold(&counter);
    delta.values[0] = pmc_total_since(&row->events[0].raw, true);
    delta.unseen = pmc_total_since(&row->enabled, true) - pmc_total_since(&row->running, true);
    pmc_totals_reset(row);
    return &delta;
}

static void each_stretch_goes_to_the_context_it_was_in(void **state PMC_UNUSED)
{
    static const struct {
        enum pmc_filter interrupts, idle;
        const char *script;
        uint64_t kept;
    } cases[] = {
        {PMC_ONLY, PMC_INCLUDE, "9H1h9", 1},
        {PMC_EXCLUDE, PMC_INCLUDE, "9H1h9", 18},
        {PMC_ONLY, PMC_INCLUDE, "9S1H2h4s9", 7},   /* nested, and counted once */
        {PMC_ONLY, PMC_INCLUDE, "1h2s9", 3},       /* started inside both */
        {PMC_ONLY, PMC_INCLUDE, "9S3", 3},         /* read inside */
        {PMC_ONLY, PMC_INCLUDE, "S1H1-1h9H1h", 4}, /* the soft one ended while off the PMU */
        {PMC_EXCLUDE, PMC_EXCLUDE, "1I9i2", 3},
        {PMC_EXCLUDE, PMC_EXCLUDE, "9i2I9", 2}, /* started idle, and read idle */
        {PMC_ONLY, PMC_EXCLUDE, "I9H5h9i9H1h", 1},
    };

    for (size_t i = 0; i < PMC_COUNT(cases); i++) {
        start(cases[i].interrupts, cases[i].idle);

        play(cases[i].script);
        if (take()->values[0] != cases[i].kept)
            fail_msg("%s does not give %d", cases[i].script, (int)cases[i].kept);
        end();
    }
}

static void a_stop_inside_an_interrupt_does_not_outlast_it(void **state PMC_UNUSED)
{
    start(PMC_ONLY, PMC_INCLUDE);

    play("9H1");
    pmc_counter_run(&counter, false);
    assert_int_equal(take()->values[0], 1);
    pmc_counter_run(&counter, true);
    play("9");
    assert_int_equal(take()->values[0], 0);
    end();
}

static void records_that_straddle_the_end_of_the_ring_are_whole(void **state PMC_UNUSED)
{
    start(PMC_ONLY, PMC_INCLUDE);

    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 5000; i++)
            assert_true(play("7H2h"));
        assert_int_equal(take()->values[0], 2 * 5000);
    }
    end();
}

static void what_passed_while_the_ring_was_full_is_unseen(void **state PMC_UNUSED)
{
    start(PMC_EXCLUDE, PMC_INCLUDE);
    uint64_t rounds = 0;

    while (play("1Hh"))
        rounds++;
    play("H9h9H9h9");

    const struct pmc_delta *delta = take();
    assert_in_range(delta->values[0], rounds, rounds + 1);
    assert_int_equal(delta->values[0] + delta->unseen, rounds + 1 + 36);

    play("Hh5");
    assert_int_equal(take()->values[0], 5);
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(each_stretch_goes_to_the_context_it_was_in),
        MACHINE_TEST(a_stop_inside_an_interrupt_does_not_outlast_it),
        MACHINE_TEST(records_that_straddle_the_end_of_the_ring_are_whole),
        MACHINE_TEST(what_passed_while_the_ring_was_full_is_unseen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
