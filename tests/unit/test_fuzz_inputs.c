/* The fuzzers' seeds, and every input that once broke a parser. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmc/file.h"
#include "tests/fuzz/targets.h"

#include <cmocka.h>

static void every_kept_input_is_handled(PMC_UNUSED void **state)
{
    assert_non_null(fuzz_targets);
    for (const struct fuzz_target *target = fuzz_targets; target; target = target->next) {
        char pattern[64];
        glob_t found;

        snprintf(pattern, sizeof pattern, "tests/fuzz/inputs/%s/*", target->name);
        assert_int_equal(glob(pattern, 0, NULL, &found), 0);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            struct pmc_error error;
            size_t length;
            char *input = pmc_file_load(found.gl_pathv[i], 1 << 20, &length, &error);

            assert_non_null(input);
            fuzz_run(target, input, length);
            free(input);
        }
        globfree(&found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kept_input_is_handled)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
