/* The formats, byte for byte, and how one is chosen. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/expose/negotiate.h"

#include <cmocka.h>

static const struct pmc_family total = {"a_total", PMC_COUNTER, "A."},
                               stat = {"b", PMC_UNTYPED, "B."}, spread = {"c", PMC_HISTOGRAM, "C."};

static void expect_page(struct pmc_exposition *exposition, const char *expected)
{
    size_t length;
    char *page = pmc_exposition_finish(exposition, false, &length);
    char *text = strndup(page, length);

    assert_string_equal(text, expected);
    free(text);
    free(page);
}

static void families_are_contiguous_and_labels_escaped(PMC_UNUSED void **state)
{
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, 0);
    struct pmc_labels *odd = pmc_labels_new("x", "q\"\\\n\xff", "absent", NULL);
    struct pmc_labels *plain = pmc_labels_new("y", "1"), *none = pmc_labels_new("absent", NULL);

    scrape->real(scrape, &stat, none, NULL, -0.1);
    scrape->count(scrape, &total, odd, plain, UINT64_MAX);
    scrape->real(scrape, &stat, plain, none, 1.0 / 3);
    scrape->seconds(scrape, &total, NULL, plain, 12000000005);
    expect_page(exposition, "# HELP a_total A.\n"
                            "# TYPE a_total counter\n"
                            "a_total{x=\"q\\\"\\\\\\n\\\\xff\",y=\"1\"} 18446744073709551615\n"
                            "a_total{y=\"1\"} 12.000000005\n"
                            "# HELP b B.\n"
                            "# TYPE b untyped\n"
                            "b -0.1\n"
                            "b{y=\"1\"} 0.33333333333333331\n");

    /* What is not handed over again is gone, and so is a family with nothing in it. */
    scrape = pmc_exposition_begin(exposition, PMC_FORMAT_OPENMETRICS, 0);
    scrape->count(scrape, &total, NULL, NULL, 0);
    expect_page(exposition, "# HELP a A.\n# TYPE a counter\na_total 0\n# EOF\n");
    pmc_labels_free(odd);
    pmc_labels_free(plain);
    pmc_labels_free(none);
    pmc_exposition_free(exposition);
}

/* The labels are spoilt after their first rendering, so a second would show. */
static void two_formats_each_keep_their_rendered_labels(PMC_UNUSED void **state)
{
    static const enum pmc_format formats[] = {PMC_FORMAT_TEXT, PMC_FORMAT_PROTOBUF};
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_labels *fits = pmc_labels_new("x", "first");
    struct pmc_labels *outgrows = pmc_labels_new("y", "first\xff\xff\xff\xff\xff\xff\xff\xff");

    for (int turn = 0; turn < 4; turn++) {
        struct pmc_scrape *scrape = pmc_exposition_begin(exposition, formats[turn % 2], 0);
        size_t length;

        if (turn == 2)
            fits->pairs[1] = outgrows->pairs[1] = "again";
        scrape->count(scrape, &total, fits, outgrows, 1);
        char *page = pmc_exposition_finish(exposition, false, &length);
        assert_non_null(memmem(page, length,
                               turn % 2 ? "\x05"
                                          "first"
                                        : "x=\"first\"",
                               6));
        assert_null(memmem(page, length, "again", 5));
        if (turn == 0)
            assert_null(fits->renderings); /* one format costs no more memory */
        free(page);
    }
    pmc_labels_free(fits);
    pmc_labels_free(outgrows);
    pmc_exposition_free(exposition);
}

static void buckets_accumulate(PMC_UNUSED void **state)
{
    const struct pmc_histogram histogram = {2, (double[]){0.25, 1}, (uint64_t[]){1, 2, 4}, 9.5};
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, 0);

    scrape->histogram(scrape, &spread, NULL, &histogram);
    expect_page(exposition, "# HELP c C.\n"
                            "# TYPE c histogram\n"
                            "c_bucket{le=\"0.25\"} 1\n"
                            "c_bucket{le=\"1.0\"} 3\n"
                            "c_bucket{le=\"+Inf\"} 7\n"
                            "c_sum 9.5\n"
                            "c_count 7\n");
    pmc_exposition_free(exposition);
}

static void there_may_be_any_number_of_families(PMC_UNUSED void **state)
{
    static struct pmc_family families[1000];
    static char names[PMC_COUNT(families)][8], expected[PMC_COUNT(families) * 48];
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, 0);

    for (int i = 0; i < (int)PMC_COUNT(families); i++) {
        int shuffled = i * 7 % (int)PMC_COUNT(families);

        sprintf(names[i], "f%03d", shuffled);
        families[i] = (struct pmc_family){names[i], PMC_GAUGE, "F."};
        scrape->count(scrape, &families[i], NULL, NULL, shuffled);
        sprintf(strchr(expected, '\0'), "# HELP f%03d F.\n# TYPE f%03d gauge\nf%03d %d\n", i, i, i,
                i);
    }
    expect_page(exposition, expected);
    pmc_exposition_free(exposition);
}

static void an_objects_labels_go_on_its_series_alone(PMC_UNUSED void **state)
{
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, 0);
    struct pmc_labels *own = pmc_labels_new("team", "a"), *plain = pmc_labels_new("y", "1");

    scrape->object_labels = own;
    scrape->count(scrape, &stat, plain, NULL, 1);
    scrape->object_labels = NULL;
    scrape->count(scrape, &stat, plain, NULL, 2);
    expect_page(exposition,
                "# HELP b B.\n# TYPE b untyped\nb{y=\"1\",team=\"a\"} 1\nb{y=\"1\"} 2\n");
    pmc_labels_free(own);
    pmc_labels_free(plain);
    pmc_exposition_free(exposition);
}

static void a_native_histogram_is_a_few_classic_buckets_in_text(PMC_UNUSED void **state)
{
    static const double values[] = {0, 1, 1.5, 16, 16.5, 1048576, 1048577, 0x1p51};
    static struct pmc_native_histogram native;
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, 0);

    for (size_t i = 0; i < PMC_COUNT(values); i++)
        pmc_native_histogram_add(&native, values[i]);
    scrape->created = 1; /* which text does not show */
    scrape->native_histogram(scrape, &spread, NULL, NULL, &native);
    expect_page(exposition, "# HELP c C.\n"
                            "# TYPE c histogram\n"
                            "c_bucket{le=\"1.0\"} 2\n"
                            "c_bucket{le=\"16.0\"} 4\n"
                            "c_bucket{le=\"256.0\"} 5\n"
                            "c_bucket{le=\"4096.0\"} 5\n"
                            "c_bucket{le=\"65536.0\"} 5\n"
                            "c_bucket{le=\"1.048576e+06\"} 6\n"
                            "c_bucket{le=\"1.6777216e+07\"} 7\n"
                            "c_bucket{le=\"2.68435456e+08\"} 7\n"
                            "c_bucket{le=\"4.294967296e+09\"} 7\n"
                            "c_bucket{le=\"6.8719476736e+10\"} 7\n"
                            "c_bucket{le=\"+Inf\"} 8\n"
                            "c_sum 2251799815782436\n"
                            "c_count 8\n");
    pmc_exposition_free(exposition);
}

static void expect_ending(struct pmc_exposition *exposition, const char *expected, size_t size)
{
    size_t length;
    char *page = pmc_exposition_finish(exposition, false, &length);

    assert_true(length >= size);
    assert_memory_equal(page + length - size, expected, size);
    free(page);
}

/* The bytes here and below are worked out from metrics.proto and protobuf's encoding rules. */
static void protobuf_has_a_counters_creation_time(PMC_UNUSED void **state)
{
    static const char expected[] = "\x2d\x0a\x07"
                                   "a_total\x12\x02"
                                   "A.\x18\x00"
                                   "\x22\x1c\x0a\x06\x0a\x01y\x12\x01\""   /* a metric, its label */
                                   "\x1a\x12\x09\0\0\0\0\0\0\0\x40"        /* a counter of 2 */
                                   "\x1a\x07\x08\xac\x02\x10\x80\x80\x01"; /* 300 s, 16384 ns */
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_labels *labels = pmc_labels_new("y", "\"");

    /* One label set serves scrapers of both kinds, in any order. */
    for (int round = 0; round < 2; round++) {
        struct pmc_scrape *scrape = pmc_exposition_begin(exposition, PMC_FORMAT_PROTOBUF, 0);

        scrape->created = 300000016384;
        scrape->count(scrape, &total, labels, NULL, 2);
        expect_ending(exposition, expected, sizeof expected - 1);
        scrape = pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, 0);
        scrape->count(scrape, &total, labels, NULL, 2);
        expect_page(exposition,
                    "# HELP a_total A.\n# TYPE a_total counter\na_total{y=\"\\\"\"} 2\n");
    }
    pmc_labels_free(labels);
    pmc_exposition_free(exposition);
}

static void protobuf_has_only_the_native_buckets_in_use(PMC_UNUSED void **state)
{
    /* Bucket i ends at 2^(i/8): these fall in the zero bucket and in -8, 8, 8, 8 and 9. */
    static const double values[] = {0, 0.5, 1.9, 2, 2, 2.1};
    static const char expected[] = "\x28\x06\x31\0\0\0\0\0\0\x50\x3f" /* schema 3, zero to 2^-10 */
                                   "\x38\x01"                         /* one zero */
                                   "\x68\x02\x62\x04\x08\x0f\x10\x01" /* +1; one bucket from -8 */
                                   "\x68\x04\x68\x03"                 /* +2, -2 */
                                   "\x62\x04\x08\x1e\x10\x02";        /* two, after a gap of 15 */
    static struct pmc_native_histogram native;
    struct pmc_exposition *exposition = pmc_exposition_new();
    struct pmc_scrape *scrape = pmc_exposition_begin(exposition, PMC_FORMAT_PROTOBUF, 0);

    for (size_t i = 0; i < PMC_COUNT(values); i++)
        pmc_native_histogram_add(&native, values[i]);
    scrape->native_histogram(scrape, &spread, NULL, NULL, &native);
    expect_ending(exposition, expected, sizeof expected - 1);
    pmc_exposition_free(exposition);
}

#define PROTOBUF "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding="

static void protobuf_goes_to_those_who_prefer_it(PMC_UNUSED void **state)
{
    static const struct {
        const char *accept;
        enum pmc_format format;
    } cases[] = {
        {PROTOBUF "delimited", PMC_FORMAT_PROTOBUF},
        {PROTOBUF "delimited,*/*", PMC_FORMAT_PROTOBUF},
        {PROTOBUF "delimited;q=0.5,application/openmetrics-text;q=0.4", PMC_FORMAT_PROTOBUF},
        {PROTOBUF "delimited;q=0.4,application/openmetrics-text;q=0.5", PMC_FORMAT_OPENMETRICS},
        {PROTOBUF "delimited,text/plain", PMC_FORMAT_TEXT},
        {PROTOBUF "delimited;q=0", PMC_FORMAT_TEXT},
        {PROTOBUF "compact-text", PMC_FORMAT_TEXT},
        {"application/vnd.google.protobuf", PMC_FORMAT_TEXT},
    };

    for (size_t i = 0; i < PMC_COUNT(cases); i++)
        assert_int_equal(pmc_negotiate_format(cases[i].accept), cases[i].format);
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
        cmocka_unit_test(two_formats_each_keep_their_rendered_labels),
        cmocka_unit_test(buckets_accumulate),
        cmocka_unit_test(there_may_be_any_number_of_families),
        cmocka_unit_test(an_objects_labels_go_on_its_series_alone),
        cmocka_unit_test(a_native_histogram_is_a_few_classic_buckets_in_text),
        cmocka_unit_test(protobuf_has_a_counters_creation_time),
        cmocka_unit_test(protobuf_has_only_the_native_buckets_in_use),
        cmocka_unit_test(protobuf_goes_to_those_who_prefer_it),
        cmocka_unit_test(openmetrics_goes_to_those_who_prefer_it),
        cmocka_unit_test(gzip_goes_to_those_who_accept_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
