/* Layouts of cgroups, and patterns against the C library's regular expressions. */
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "collectors/group/cgroup/pattern.h"

static bool matches(const char *pattern, const char *path)
{
    json_t *patterns = json_pack("[s]", pattern);
    struct pmc_cgroup_layout layout;

    pmc_cgroup_layout_read(path, &layout);
    bool found = pmc_patterns_match(patterns, path, &layout);
    json_decref(patterns);
    return found;
}

static void one_star_stays_in_a_level_and_two_cross_any_number(void **state PMC_UNUSED)
{
    assert_true(matches("/a/*.service", "/a/b.service"));
    assert_false(matches("/a/*", "/a/b/c"));
    assert_true(matches("/a/**", "/a/b/c"));
    assert_false(matches("/a/**", "/a"));
    assert_true(matches("/**/c", "/c"));
    assert_false(matches("/**/c", "/a/bc"));
    assert_false(matches("/*", "/"));
    assert_true(matches("/", "/"));
    assert_true(matches("/a\\x2d[b]?", "/a\\x2d[b]?"));
    assert_false(matches("slurm", "/user.slice/n1_slurmstepd.scope/job_1"));
}

static void slurm_finds_jobs_that_are_named_by_their_sluid(void **state PMC_UNUSED)
{
    assert_true(matches("slurm", "/system.slice/slurmstepd.scope/sEKNKTV3WPV500"));
    assert_true(matches("slurm", "/system.slice/n1_slurmstepd.scope/sEKNKTV3WPV500"));
    assert_false(matches("slurm", "/system.slice/slurmstepd.scope/system"));
    assert_false(matches("slurm", "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/job_7"));
    assert_false(matches("slurm", "/system.slice/sEKNKTV3WPV500"));
}

/* As with kind, minikube and k3d. The recording rules know a pod's own cgroup by this. */
static void a_pod_does_not_take_the_id_of_the_container_that_is_its_node(void **state PMC_UNUSED)
{
#define ID(digits) digits digits digits digits
#define UID        "0f6d2a3c-41b7-4c0e-9d55-7be1a2c3d4e5"
#define POD        "/docker/" ID("0123456789abcdef") "/kubepods/pod" UID
    struct pmc_cgroup_layout layout;

    pmc_cgroup_layout_read(POD, &layout);
    assert_string_equal(layout.pod_uid, UID);
    assert_string_equal(layout.container_id, "");
    pmc_cgroup_layout_read(POD "/" ID("fedcba9876543210"), &layout);
    assert_string_equal(layout.container_id, ID("fedcba9876543210"));

    pmc_cgroup_layout_read("/system.slice/containerd.service/kubepods-burstable-pod" UID
                           ".slice:cri-containerd:" ID("fedcba9876543210"),
                           &layout);
    assert_string_equal(layout.pod_uid, UID);
    assert_string_equal(layout.container_id, ID("fedcba9876543210"));
    assert_int_equal(layout.roles, 1U << PMC_CONTAINER);
}

static void random_patterns_match_as_their_regular_expressions_do(void **state PMC_UNUSED)
{
    static const char *const levels[][2] = {
        {"/a", "/a"},       {"/ab", "/ab"},   {"/*", "/[^/]*"},     {"/a*", "/a[^/]*"},
        {"/*b", "/[^/]*b"}, {"/**b", "/.*b"}, {"/**/b", "(/.*)?/b"}};
    static const char *const names[] = {"/a", "/b", "/ab", "/ba"};
    unsigned seed = 1, found = 0;

    for (int round = 0; round < 2000; round++) {
        char pattern[64], expression[128] = "^", path[64],
                          *ends[] = {pattern, expression + 1, path};
        regex_t compiled;

        for (int depth = 1 + rand_r(&seed) % 3; depth > 0; depth--) {
            const char *const *level = levels[rand_r(&seed) % PMC_COUNT(levels)];

            ends[0] = stpcpy(ends[0], level[0]);
            ends[1] = stpcpy(ends[1], level[1]);
        }
        stpcpy(ends[1], "$");
        for (int depth = 1 + rand_r(&seed) % 4; depth > 0; depth--)
            ends[2] = stpcpy(ends[2], names[rand_r(&seed) % PMC_COUNT(names)]);

        assert_int_equal(regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB), 0);
        bool expected = regexec(&compiled, path, 0, NULL, 0) == 0;
        regfree(&compiled);
        if (matches(pattern, path) != expected)
            fail_msg("%s against %s", pattern, path);
        found += expected;
    }
    assert_true(found > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_star_stays_in_a_level_and_two_cross_any_number),
        cmocka_unit_test(slurm_finds_jobs_that_are_named_by_their_sluid),
        cmocka_unit_test(a_pod_does_not_take_the_id_of_the_container_that_is_its_node),
        cmocka_unit_test(random_patterns_match_as_their_regular_expressions_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
