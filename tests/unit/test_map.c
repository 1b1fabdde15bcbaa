/* Map files, as people save and mistype them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "collectors/nic/source/cray.h"
#include "collectors/nic/source/map.h"

static struct pmc_registers *parse(const char *text, size_t length, struct pmc_error *error)
{
    const struct pmc_map_rules rules = {.counter_width = 32, .other_width = 32, .size = 1 << 20};
    struct pmc_registers *catalogue = pmc_registers_new("", 0);
    if (pmc_map_parse(catalogue, text, length, &rules, error) &&
        pmc_map_link_aliases(catalogue, error))
        return catalogue;
    pmc_registers_release(catalogue);
    return NULL;
}

static void every_way_of_saving_gives_the_same_registers(PMC_UNUSED void **state)
{
    static const char *const texts[] = {
        "RX 0x10 clear-on-read\nDEPTH 0x18 width=48 kind=gauge\n",
        "\xef\xbb\xbfRX 0x10 clear-on-read\r\nDEPTH 0x18 width=48 kind=gauge",
        "RX\t0X10\tCLEAR-ON-READ\r\r  DEPTH 24 Kind = Gauge WIDTH = 48 # a level\r",
        "Valid NIC MMRS for GPCD:\n-----\nRX 0x10 clear-on-read\nDEPTH 0x18 width=48 kind=gauge\n",
        "My board\nname,address\n\"RX\",16,clear-on-read,\n,,\nDEPTH,24,width=48,kind=gauge",
        "RX;0x10;clear-on-read\nDEPTH\xc2\xa0 0x18;width=48;kind=gauge\nRX;16;clear-on-read\n",
    };
    for (size_t i = 0; i < PMC_COUNT(texts); i++) {
        struct pmc_error error;
        struct pmc_registers *catalogue = parse(texts[i], strlen(texts[i]), &error);
        if (!catalogue) {
            fail_msg("text %zu: %s", i, error.detail);
            return;
        }
        const struct pmc_mmr *rx = &catalogue->mmrs[0], *depth = &catalogue->mmrs[1];
        assert_int_equal(catalogue->count, 2);
        assert_string_equal(rx->name, "RX");
        assert_true(rx->address == 16 && rx->width == 32 && rx->kind == PMC_MMR_COUNTER);
        assert_true(depth->address == 24 && depth->width == 48 && depth->kind == PMC_MMR_GAUGE);
        assert_true(rx->clear_on_read && !depth->clear_on_read);
        pmc_registers_release(catalogue);
    }
}

static void assert_refused(const char *text, size_t length, const char *words)
{
    struct pmc_error error = {0};
    assert_null(parse(text, length, &error));
    assert_int_equal(error.kind, PMC_INVALID);
    if (!strstr(error.detail, words) || !error.hint[0])
        fail_msg("\"%s\" lacks \"%s\", or a hint", error.detail, words);
}

static void a_mistake_is_refused_with_its_line(PMC_UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"RX\nTX 4", "line 1: it has no address"},
        {"RX zz\nTX 4", "line 1: it has no address"},
        {"RX c0 width=8\nTX 4", "line 1: it has no address"},
        {"RX c0 clear-on-read\nTX 4", "line 1: it has no address"},
        {"RX BYTES 0x10\nTX 4", "line 1: BYTES is not an address"},
        {"RX 0\r\n\r\nsome words after it", "line 3: words is not an address"},
        {"RX 0040", "line 1: 0040 could be decimal or hexadecimal"},
        {"TX 0\nRX -4", "line 2: -4 is not an address"},
        {"TX 0\nRX", "line 2: RX has no address"},
        {"R/X 0", "line 1: R/X is not a register's name"},
        {"RX 0 width=0", "line 1: \"0\" is not a width"},
        {"RX 0 width=65", "line 1: \"65\" is not a width"},
        {"RX 0 width=", "line 1: \"\" is not a width"},
        {"RX 0 width=8 width=16", "line 1: width is given twice"},
        {"RX 0 kind=count", "line 1: "},
        {"RX 0 clear", "line 1: "},
        {"RX 0xfffffffffffffffc", "line 1: RX at 0xfffffffffffffffc lies outside"},
        {"RX 0\nRX 4", "line 2: RX is something else on line 1"},
        {"A 0 clear-on-read\nB 0", "line 2: A and B are one register"},
        {"# nothing\n", "names no register"},
    };
    for (size_t i = 0; i < PMC_COUNT(rows); i++)
        assert_refused(rows[i][0], strlen(rows[i][0]), rows[i][1]);
    assert_refused("\xff\xfeR\0X\0", 6, "UTF-16");
}

static void a_map_may_be_as_long_as_the_limit(PMC_UNUSED void **state)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    for (int i = 0; i < 65536; i++)
        fprintf(stream, "R%d %d\n", i, 4 * i);
    fflush(stream);
    struct pmc_error error;
    struct pmc_registers *catalogue = parse(text, length, &error);
    assert_int_equal(pmc_registers_find(catalogue, "R65535")->address, 4 * 65535);
    pmc_registers_release(catalogue);

    fputs("MORE 0", stream);
    fclose(stream);
    assert_refused(text, length, "line 65537: a device can have 65536 registers at most");
    free(text);
}

static void the_other_chips_listing_is_refused(PMC_UNUSED void **state)
{
    const char *text = "AR_RTR_0_0_INQ_PRF_INCOMING_FLIT_VC0 0x2008200\n";
    struct pmc_registers *catalogue = pmc_registers_new("", 0);
    struct pmc_error error;
    assert_false(pmc_cray_load(catalogue, PMC_GEMINI, text, strlen(text), &error));
    assert_non_null(strstr(error.detail, "the other chip"));
    pmc_registers_release(catalogue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_registers),
        cmocka_unit_test(a_mistake_is_refused_with_its_line),
        cmocka_unit_test(a_map_may_be_as_long_as_the_limit),
        cmocka_unit_test(the_other_chips_listing_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
