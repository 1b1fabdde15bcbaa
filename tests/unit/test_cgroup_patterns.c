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
    json_t *texts = json_pack("[s]", pattern);
    struct pmc_patterns patterns;
    struct pmc_cgroup_layout layout;

    pmc_patterns_compile(&patterns, texts);
    pmc_cgroup_layout_read(path, PATH_MAX, &layout);
    bool found = pmc_patterns_match(&patterns, path, layout.roles);
    json_decref(texts);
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

#define ID(digits) digits digits digits digits
#define OUTER      ID("0123456789abcdef")
#define INNER      ID("fedcba9876543210")
#define UID        "0f6d2a3c-41b7-4c0e-9d55-7be1a2c3d4e5"
#define OTHER_UID  "11111111-41b7-4c0e-9d55-7be1a2c3d4e5"
#define POD        "/kubepods/besteffort/pod" UID

static void a_word_does_not_look_inside_its_own_match(void **state PMC_UNUSED)
{
    assert_true(matches("containers", POD "/" OUTER));
    assert_false(matches("containers", POD "/" OUTER "/docker/" INNER));
    assert_false(matches("pods", POD "/" OUTER "/kubepods/pod" OTHER_UID));
    assert_false(matches("services", "/user.slice/user@1000.service/app.slice/a.service"));
    assert_true(matches("/**/docker/*", POD "/" OUTER "/docker/" INNER));
}

static void only_root_gives_a_cgroup_a_pods_or_a_jobs_identity(void **state PMC_UNUSED)
{
    struct pmc_cgroup_layout layout;

    pmc_cgroup_layout_read(POD "/" OUTER "/kubepods/pod" OTHER_UID "/" INNER, PATH_MAX, &layout);
    assert_string_equal(layout.pod_uid, UID);
    assert_string_equal(layout.container_id, OUTER);
    pmc_cgroup_layout_read("/docker/" OUTER POD, PATH_MAX, &layout);
    assert_string_equal(layout.pod_uid, "");

    pmc_cgroup_layout_read("/mine/slurm/job_7" POD "/libpod-" INNER, strlen("/mine"), &layout);
    assert_string_equal(layout.slurm_job_id, "");
    assert_string_equal(layout.pod_uid, "");
    assert_string_equal(layout.container_id, INNER);
    assert_true(layout.rootless);
}

static void containers_that_lie_apart_from_their_pod_are_known(void **state PMC_UNUSED)
{
    struct pmc_cgroup_layout layout;

    assert_true(matches("containers", POD "/kata_" OUTER));
    assert_false(matches("containers", "/kata_overhead/" OUTER));
    pmc_cgroup_layout_read("/system.slice/containerd.service/kubepods-burstable-pod" UID
                           ".slice:cri-containerd:" INNER,
                           PATH_MAX, &layout);
    assert_string_equal(layout.pod_uid, UID);
    assert_string_equal(layout.container_id, INNER);
    assert_int_equal(layout.roles, 1U << PMC_CONTAINER | 1U << PMC_POD);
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
        cmocka_unit_test(a_word_does_not_look_inside_its_own_match),
        cmocka_unit_test(only_root_gives_a_cgroup_a_pods_or_a_jobs_identity),
        cmocka_unit_test(containers_that_lie_apart_from_their_pod_are_known),
        cmocka_unit_test(random_patterns_match_as_their_regular_expressions_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
