/* The sampler's thread, with tasks that count, block and burn CPU time. */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

#include <cmocka.h>

#include "pmc/history.h"
#include "pmc/sampler.h"

#define PERIOD PMC_SHORTEST_PERIOD

struct task {
    struct pmc_object object;
    struct pmc_sampler_task *task;
    int64_t burns;
    sem_t *blocks_on;
    atomic_int takes, releases;
    _Atomic int64_t least_delay;
};

static const struct pmc_host host = {.limits.sampling_share = 0.01};

static void take(void *data)
{
    struct task *task = data;
    int64_t delay = pmc_wall_clock() % PERIOD;

    task->least_delay = task->takes ? PMC_MIN(task->least_delay, delay) : delay;
    task->takes++;
    if (task->blocks_on)
        sem_wait(task->blocks_on);
    for (int64_t until = pmc_thread_time() + task->burns; pmc_thread_time() < until;)
        continue;
}

static void release(void *data)
{
    ((struct task *)data)->releases++;
}

static void add(struct pmc_sampler *sampler, struct task *task, size_t load)
{
    task->object = (struct pmc_object){.needs.sampling = load, .gaps.quiet = true};
    task->task = pmc_sampler_add(
        sampler, &task->object,
        (struct pmc_sampler_call){PERIOD, take, task->blocks_on ? release : NULL, task});
    assert_non_null(task->task);
}

static void await(const atomic_int *count, int least)
{
    for (int turn = 0; *count < least && turn < 60000; turn++)
        usleep(1000);
    assert_true(*count >= least);
}

static void ticks_are_on_the_wall_clock_and_end_with_the_task(void **state PMC_UNUSED)
{
    struct pmc_sampler *sampler = pmc_sampler_new(&host, "test");

    for (int round = 0; round < 2; round++) {
        struct task task = {0};

        usleep((PERIOD + PERIOD / 2 - pmc_wall_clock() % PERIOD) / PMC_MICROSECOND);
        int64_t began = pmc_now();
        add(sampler, &task, 0);
        await(&task.takes, 10);
        pmc_sampler_remove(task.task);

        int takes = task.takes;
        assert_true(takes <= (pmc_now() - began) / PERIOD + 1);
        assert_true(task.least_delay < PERIOD / 4);
        usleep(2 * PERIOD / PMC_MICROSECOND);
        assert_int_equal(task.takes, takes);
    }
    pmc_sampler_free(sampler);
}

static void a_stuck_task_holds_up_neither_the_loop_nor_another_sampler(void **state PMC_UNUSED)
{
    struct pmc_sampler *one = pmc_sampler_new(&host, "one"), *two = pmc_sampler_new(&host, "two");
    static sem_t device;
    struct task stuck = {.blocks_on = &device}, other = {0};

    sem_init(&device, 0, 0);
    add(one, &stuck, 0);
    await(&stuck.takes, 1);
    add(two, &other, 0);
    await(&other.takes, 3);
    pmc_sampler_remove(other.task);
    pmc_sampler_free(two);

    pmc_sampler_remove(stuck.task);
    pmc_sampler_free(one);
    assert_int_equal(stuck.releases, 0);
    sem_post(&device);
    await(&stuck.releases, 1);
    assert_int_equal(stuck.takes, 1);
}

/* Each has 5 ms a second, so after its first 8 ms the slow one must wait for 60 periods. */
static void a_task_past_its_share_is_left_out_and_says_so(void **state PMC_UNUSED)
{
    struct pmc_sampler *sampler = pmc_sampler_new(&host, "test");
    struct task slow = {.burns = 8 * PMC_MILLISECOND}, quick = {0};

    add(sampler, &quick, 1000);
    add(sampler, &slow, 1000);
    await(&quick.takes, 10);
    pmc_sampler_review(slow.task);
    pmc_sampler_review(quick.task);
    assert_int_equal(slow.takes, 1);
    assert_int_equal(slow.object.gaps.count, 1);
    assert_int_equal(quick.object.gaps.count, 0);

    pmc_sampler_remove(slow.task);
    pmc_sampler_remove(quick.task);
    pmc_sampler_free(sampler);
    assert_int_equal(slow.object.gaps.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_on_the_wall_clock_and_end_with_the_task),
        cmocka_unit_test(a_stuck_task_holds_up_neither_the_loop_nor_another_sampler),
        cmocka_unit_test(a_task_past_its_share_is_left_out_and_says_so),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
