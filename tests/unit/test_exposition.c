/* The text formats, byte for byte, and how one is chosen. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/expose/negotiate.h"

#include <cmocka.h>

static const struct pmc_family total = {"a_total", PMC_COUNTER, "A."},
                               stat = {"b", PMC_UNTYPED, "B."}, spread = {"c", PMC_HISTOGRAM, "C."};

static void expect_page(struct pmc_exposition *exposition, enum pmc_format format,
                        const char *expected)
{
    size_t length;
    char *page = pmc_exposition_finish(exposition, format, false, &length);
    char *text = strndup(page, length);

    assert_string_equal(text, expected);
    free(text);
    free(page);
}

static void families_are_contiguous_and_labels_escaped(PMC_UNUSED void **state)
{
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, 0);
    struct pmc_labels *odd = pmc_labels_new("x", "q\"\\\n\xff", "absent", NULL);
    struct pmc_labels *plain = pmc_labels_new("y", "1"), *none = pmc_labels_new("absent", NULL);

    scrape->real(scrape, &stat, none, NULL, -0.1);
    scrape->count(scrape, &total, odd, plain, UINT64_MAX);
    scrape->real(scrape, &stat, plain, none, 1.0 / 3);
    scrape->seconds(scrape, &total, NULL, plain, 12000000005);
    expect_page(exposition, PMC_FORMAT_TEXT,
                "# HELP a_total A.\n"
                "# TYPE a_total counter\n"
                "a_total{x=\"q\\\"\\\\\\n\\\\xff\",y=\"1\"} 18446744073709551615\n"
                "a_total{y=\"1\"} 12.000000005\n"
                "# HELP b B.\n"
                "# TYPE b untyped\n"
                "b -0.1\n"
                "b{y=\"1\"} 0.33333333333333331\n");

    /* What is not handed over again is gone, and so is a family with nothing in it. */
    scrape = pmc_exposition_begin(exposition, 0);
    scrape->count(scrape, &total, NULL, NULL, 0);
    expect_page(exposition, PMC_FORMAT_OPENMETRICS,
                "# HELP a A.\n# TYPE a counter\na_total 0\n# EOF\n");
    pmc_labels_free(odd);
    pmc_labels_free(plain);
    pmc_labels_free(none);
    pmc_exposition_free(exposition);
}

static void buckets_accumulate(PMC_UNUSED void **state)
{
    const struct pmc_histogram histogram = {2, (double[]){0.25, 1}, (uint64_t[]){1, 2, 4}, 9.5};
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, 0);

    scrape->histogram(scrape, &spread, NULL, &histogram);
    expect_page(exposition, PMC_FORMAT_TEXT,
                "# HELP c C.\n"
                "# TYPE c histogram\n"
                "c_bucket{le=\"0.25\"} 1\n"
                "c_bucket{le=\"1.0\"} 3\n"
                "c_bucket{le=\"+Inf\"} 7\n"
                "c_sum 9.5\n"
                "c_count 7\n");
    pmc_exposition_free(exposition);
}

static void openmetrics_goes_to_those_who_prefer_it(PMC_UNUSED void **state)
{
    static const char *const prefer[] = {
        "application/openmetrics-text",
        "Application/OpenMetrics-Text ; version=\"1.0.0\" , */*;q=0.1",
        "application/openmetrics-text;escaping=allow-utf-8;q=0.5,text/plain;version=1.0.0;q=0.9",
    };
    static const char *const others[] = {
        NULL,
        "",
        "*/*",
        "text/html,*/*;q=0.8",
        ";;,=,\"",
        "application/openmetrics-text;q=0",
        "application/openmetrics-text;version=2.0.0",
        "application/openmetrics-text;q=0.4,text/plain;version=0.0.4;q=0.5",
        "text/html;note=\"a,application/openmetrics-text\"",
    };

    for (size_t i = 0; i < PMC_COUNT(prefer); i++)
        assert_int_equal(pmc_negotiate_format(prefer[i]), PMC_FORMAT_OPENMETRICS);
    for (size_t i = 0; i < PMC_COUNT(others); i++)
        assert_int_equal(pmc_negotiate_format(others[i]), PMC_FORMAT_TEXT);
}

static void gzip_goes_to_those_who_accept_it(PMC_UNUSED void **state)
{
    assert_true(pmc_negotiate_gzip("br, GZIP;q=0.1") && pmc_negotiate_gzip("*"));
    assert_false(pmc_negotiate_gzip(NULL) || pmc_negotiate_gzip("identity") ||
                 pmc_negotiate_gzip("*, gzip;q=0.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(families_are_contiguous_and_labels_escaped),
        cmocka_unit_test(buckets_accumulate),
        cmocka_unit_test(openmetrics_goes_to_those_who_prefer_it),
        cmocka_unit_test(gzip_goes_to_those_who_accept_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
