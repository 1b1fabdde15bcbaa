/* Fuzz targets for what describes the registers of a NIC. */
#include <assert.h>

#include "collectors/nic/source/cray.h"
#include "collectors/nic/source/map.h"
#include "collectors/nic/source/stat_names.h"
#include "targets.h"

/* An input of odd length is a Cray listing, and one of even length a map of a mapped file. */
static void fuzz_map(const char *text, size_t length)
{
    const struct pmc_map_rules rules = {.counter_width = 32, .other_width = 32, .size = 1 << 16};
    struct pmc_registers *registers = pmc_registers_new("", 0);
    struct pmc_error error = {0};
    bool loaded = length % 2 ? pmc_cray_load(registers, PMC_GEMINI, text, length, &error)
                             : pmc_map_parse(registers, text, length, &rules, &error);

    fuzz_expect_explained(loaded && pmc_map_link_aliases(registers, &error), &error);
    pmc_registers_release(registers);
}

FUZZ_TARGET(map, fuzz_map);

/* Whatever a driver calls its statistics, each gets a register of its own. */
static void fuzz_stat_names(const char *text, size_t length)
{
    struct pmc_registers *registers = pmc_registers_new(text, length);
    int number = pmc_stat_names_describe(registers);

    assert(number == 0 && registers->count == length / PMC_STAT_NAME_LENGTH);
    for (size_t i = 0; i < registers->count; i++)
        assert(pmc_registers_find(registers, registers->mmrs[i].name) == &registers->mmrs[i]);
    pmc_registers_release(registers);
}

FUZZ_TARGET(stat_names, fuzz_stat_names);
