#include "cray.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "map.h"
#include "pmc/text.h"

enum { ROWS = 6, COLUMNS = 8, TILES = 0x2000000 };
enum { NETWORK_ROWS = 0x1f, PROCESSOR_ROWS = 0x20, ALL_ROWS = 0x3f };

/* `count` registers at one stride. In the name, # stands for the number of each. */
struct register_run {
    const char *name; /* NULL ends the table */
    uint32_t address; /* of the first; for a tile's, its offset in the tile */
    unsigned count, stride;
    unsigned rows; /* a bit for each row of tiles that has them; 0 for the NIC's */
};

static const struct register_run gemini[] = {
    {"GM_ORB_PERF_VC1_STALLED", 0x5018000, 1, 0, 0},
    {"GM_ORB_PERF_VC1_BLOCKED", 0x5018008, 1, 0, 0},
    {"GM_ORB_PERF_VC1_BLOCKED_PKT_GEN", 0x5018010, 1, 0, 0},
    {"GM_ORB_PERF_VC1_PKTS", 0x5018018, 1, 0, 0},
    {"GM_ORB_PERF_VC1_FLITS", 0x5018020, 1, 0, 0},
    {"GM_ORB_PERF_VC0_STALLED", 0x5018028, 1, 0, 0},
    {"GM_ORB_PERF_VC0_PKTS", 0x5018038, 1, 0, 0},
    {"GM_ORB_PERF_VC0_FLITS", 0x5018040, 1, 0, 0},
    {"TILE_PERFORMANCE_COUNTERS_#", 0x1380, 6, 8, ALL_ROWS},
    {"TILE_FILTERING_PERFORMANCE_COUNTER_VC0_#", 0x1220, 4, 8, ALL_ROWS},
    {"TILE_FILTERING_PERFORMANCE_COUNTER_VC0_ALL", 0x1240, 1, 0, ALL_ROWS},
    {"TILE_FILTERING_PERFORMANCE_COUNTER_VC1_#", 0x1268, 4, 8, ALL_ROWS},
    {"TILE_FILTERING_PERFORMANCE_COUNTER_VC1_ALL", 0x1288, 1, 0, ALL_ROWS},
    {"TILE_FILTERING_PERFORMANCE_COUNTER_SETUP_VC0_#", 0x1200, 4, 8, ALL_ROWS},
    {"TILE_FILTERING_PERFORMANCE_COUNTER_SETUP_VC1_#", 0x1248, 4, 8, ALL_ROWS},
    {0},
};

static const struct register_run aries[] = {
    {"AR_NIC_NETMON_ORB_EVENT_CNTR_REQ_FLITS", 0x5a005c8, 1, 0, 0},
    {"AR_NIC_NETMON_ORB_EVENT_CNTR_REQ_PKTS", 0x5a005d0, 1, 0, 0},
    {"AR_NIC_NETMON_ORB_EVENT_CNTR_REQ_STALLED", 0x5a005d8, 1, 0, 0},
    {"AR_NIC_NETMON_ORB_EVENT_CNTR_REQ_FIFO_SBE", 0x5a00638, 1, 0, 0},
    {"AR_NIC_NETMON_ORB_EVENT_CNTR_REQ_FIFO_MBE", 0x5a00640, 1, 0, 0},
    {"AR_NIC_NETMON_ORB_EVENT_CNTR_REQ_FIFO_PE", 0x5a00648, 1, 0, 0},
    {"AR_NIC_RSPMON_PARB_EVENT_CNTR_PI_PKTS", 0x5b006f8, 1, 0, 0},
    {"AR_NIC_RSPMON_PARB_EVENT_CNTR_PI_FLITS", 0x5b00700, 1, 0, 0},
    {"AR_NIC_RSPMON_PARB_EVENT_CNTR_PI_STALLED", 0x5b00708, 1, 0, 0},
    {"INQ_PRF_INCOMING_FLIT_VC#", 0x8200, 8, 8, NETWORK_ROWS},
    {"INQ_PRF_FLIT#_FILTERING_SETUP", 0x8240, 8, 16, NETWORK_ROWS},
    {"INQ_PRF_FLIT#_FILTERING_MASK", 0x8248, 8, 16, NETWORK_ROWS},
    {"INQ_PRF_INCOMING_PKT_VC#_FILTER_FLIT#_CNT", 0x82c0, 8, 8, NETWORK_ROWS},
    {"INQ_PRF_MATCH_FLIT_3_TO_0_FILTERING_CNT", 0x8300, 1, 0, NETWORK_ROWS},
    {"INQ_PRF_MATCH_FLIT_7_TO_4_FILTERING_CNT", 0x8308, 1, 0, NETWORK_ROWS},
    {"INQ_PRF_ROWBUS_STALL_CNT", 0x8310, 1, 0, NETWORK_ROWS},
    {"INQ_PRF_ROWBUS_2X_USAGE_CNT", 0x8318, 1, 0, NETWORK_ROWS},
    {"INQ_PRF_PKT_TO_DEAD_LINK_CNT", 0x8320, 1, 0, NETWORK_ROWS},
    {"COLBUF_PERF_STALL_RQ", 0x8560, 1, 0, NETWORK_ROWS},
    {"COLBUF_PERF_STALL_RS", 0x8568, 1, 0, NETWORK_ROWS},
    {"PT_INQ_PRF_INCOMING_FLIT_VC0", 0x8200, 1, 0, PROCESSOR_ROWS},
    {"PT_INQ_PRF_INCOMING_FLIT_VC4", 0x8220, 1, 0, PROCESSOR_ROWS},
    {"PT_INQ_PRF_FLIT#_FILTERING_SETUP", 0x8240, 8, 16, PROCESSOR_ROWS},
    {"PT_INQ_PRF_FLIT#_FILTERING_MASK", 0x8248, 8, 16, PROCESSOR_ROWS},
    {"PT_INQ_PRF_INCOMING_PKT_VC#_FILTER_FLIT#_CNT", 0x82c0, 8, 8, PROCESSOR_ROWS},
    {"PT_INQ_PRF_MATCH_FLIT_3_TO_0_FILTERING_CNT", 0x8300, 1, 0, PROCESSOR_ROWS},
    {"PT_INQ_PRF_MATCH_FLIT_7_TO_4_FILTERING_CNT", 0x8308, 1, 0, PROCESSOR_ROWS},
    {"PT_INQ_PRF_REQ_ROWBUS_STALL_CNT", 0x8310, 1, 0, PROCESSOR_ROWS},
    {"PT_INQ_PRF_RSP_ROWBUS_STALL_CNT", 0x8318, 1, 0, PROCESSOR_ROWS},
    {"PT_INQ_PRF_ROWBUS_2X_USAGE_CNT", 0x8320, 1, 0, PROCESSOR_ROWS},
    {"PT_INQ_PRF_PKT_TO_DEAD_LINK_CNT", 0x8328, 1, 0, PROCESSOR_ROWS},
    {"PT_COLBUF_PERF_STALL_RQ", 0x8530, 1, 0, PROCESSOR_ROWS},
    {"PT_COLBUF_PERF_STALL_RS", 0x8538, 1, 0, PROCESSOR_ROWS},
    {0},
};

static unsigned gemini_width(PMC_UNUSED const char *name)
{
    return 48;
}

/* A network tile keeps a pointer to a virtual channel above its column buffer's stalls. */
static unsigned aries_width(const char *name)
{
    return fnmatch("AR_RTR_?_?_COLBUF_PERF_STALL_*", name, FNM_CASEFOLD) == 0 ? 61 : 64;
}

static const struct chip {
    const struct register_run *runs;
    unsigned (*width_of)(const char *name); /* a counter */
    const char *tile_prefix; /* before ROW_COLUMN_ in the names of a tile's registers */
    uint32_t row_stride, column_stride;
    const char *nic_globs[2], *tile_glob;
} chips[] = {
    [PMC_GEMINI] =
        {gemini, gemini_width, "GM_", 0x20000, 0x2000, {"GM_ORB_PERF_*"}, "GM_?_?_TILE_*"},
    [PMC_ARIES] = {aries,
                   aries_width,
                   "AR_RTR_",
                   0x400000,
                   0x80000,
                   {"AR_NIC_NETMON_ORB_EVENT_CNTR_REQ_*", "AR_NIC_RSPMON_PARB_EVENT_CNTR_PI_*"},
                   "AR_RTR_?_?_*"},
};

/* Cray's listings do not say which registers count. */
static enum pmc_mmr_kind kind_of(const char *name)
{
    static const char *const controls[] = {"*SETUP*", "*FILTERING_MASK*", "*_CFG_*",   "*_EN",
                                           "*_CTRL",  "*_CNTRL",          "*_SELECTOR"};
    for (size_t i = 0; i < PMC_COUNT(controls); i++)
        if (fnmatch(controls[i], name, FNM_CASEFOLD) == 0)
            return PMC_MMR_CONTROL;
    return fnmatch("*_IN_USE", name, FNM_CASEFOLD) == 0 ? PMC_MMR_GAUGE : PMC_MMR_COUNTER;
}

/* A register is a tile's by its address, so that no name in a map can lower the level it needs. */
static int add(struct pmc_registers *catalogue, struct pmc_mmr mmr, const void *data)
{
    const struct chip *chip = data;
    uint64_t row = (mmr.address - TILES) / chip->row_stride;
    uint64_t column = (mmr.address - TILES) % chip->row_stride / chip->column_stride;
    if (row >= ROWS)
        return pmc_registers_add(catalogue, mmr, (struct pmc_mmr_place){0});

    if (kind_of(mmr.name) == PMC_MMR_CONTROL)
        mmr.class = PMC_TILE_SETUP;
    else if (strcasestr(mmr.name, "FILTER"))
        mmr.class = PMC_TILE_FILTERING;
    else
        mmr.class = PMC_TILE_STATIC;
    struct pmc_mmr_place place = {
        .stat = mmr.name, .row = PMC_DECIMAL(row), .col = PMC_DECIMAL(column)};
    char text[PMC_MMR_NAME_SIZE];
    int length = snprintf(text, sizeof text, "%s%s_%s_", chip->tile_prefix, place.row, place.col);
    if (strncmp(mmr.name, text, length) == 0) {
        snprintf(text, sizeof text, "%s%s", chip->tile_prefix, mmr.name + length);
        place.stat = text;
    }
    return pmc_registers_add(catalogue, mmr, place);
}

static int add_run(struct pmc_registers *catalogue, const struct chip *chip,
                   const struct register_run *run, const char *prefix, uint64_t base)
{
    int number = 0;
    for (unsigned i = 0; i < run->count && !number; i++) {
        char name[PMC_MMR_NAME_SIZE];
        snprintf(name, sizeof name, "%s%s", prefix, run->name);
        for (char *mark = strchr(name, '#'); mark; mark = strchr(mark, '#'))
            *mark = '0' + i;
        struct pmc_mmr mmr = {
            .name = name, .address = base + run->address + i * run->stride, .kind = kind_of(name)};
        mmr.width = mmr.kind == PMC_MMR_COUNTER ? chip->width_of(name) : 64;
        if (!pmc_registers_find(catalogue, name))
            number = add(catalogue, mmr, chip);
    }
    return number;
}

static int add_built_in(struct pmc_registers *catalogue, const struct chip *chip)
{
    int number = 0;
    for (const struct register_run *run = chip->runs; run->name && !run->rows && !number; run++)
        number = add_run(catalogue, chip, run, "", 0);
    for (unsigned tile = 0; tile < ROWS * COLUMNS; tile++) {
        unsigned row = tile / COLUMNS, column = tile % COLUMNS;
        uint64_t base = TILES + row * chip->row_stride + column * chip->column_stride;
        char prefix[32];
        snprintf(prefix, sizeof prefix, "%s%u_%u_", chip->tile_prefix, row, column);
        for (const struct register_run *run = chip->runs; run->name && !number; run++)
            if (run->rows & 1U << row)
                number = add_run(catalogue, chip, run, prefix, base);
    }
    return number;
}

/* The other chip's addresses would read, and write, something else. */
static bool check_chip(const struct pmc_registers *catalogue, enum pmc_chip chip,
                       struct pmc_error *error)
{
    const char *others = chips[chip == PMC_GEMINI ? PMC_ARIES : PMC_GEMINI].tile_glob;
    for (size_t i = 0; i < catalogue->count; i++)
        if (fnmatch(others, catalogue->mmrs[i].name, 0) == 0)
            return pmc_fail(error, PMC_INVALID, "correct `chip`, or give this chip's listing",
                            "line %u: %s belongs to the other chip", catalogue->mmrs[i].line,
                            catalogue->mmrs[i].name);
    return true;
}

bool pmc_cray_load(struct pmc_registers *catalogue, enum pmc_chip chip, const char *map,
                   size_t length, struct pmc_error *error)
{
    const struct pmc_map_rules rules = {.width_of = chips[chip].width_of,
                                        .other_width = 64,
                                        .kind_of = kind_of,
                                        .add = add,
                                        .data = &chips[chip]};
    if (map && !pmc_map_parse(catalogue, map, length, &rules, error))
        return false;
    if (!check_chip(catalogue, chip, error))
        return false;
    int number = add_built_in(catalogue, &chips[chip]);
    if (!number)
        return true;
    return pmc_fail(error, PMC_INVALID, "shorten the map", "no room for the built-in registers: %s",
                    strerror(number));
}

json_t *pmc_cray_contexts(enum pmc_chip chip)
{
    return json_pack("{s:[s s*], s:[s]}", "nic", chips[chip].nic_globs[0], chips[chip].nic_globs[1],
                     "tiles", chips[chip].tile_glob);
}

struct tile_filter {
    int64_t pattern, mask, phit;
};

bool pmc_cray_encode(enum pmc_chip chip, const struct pmc_mmr *mmr, json_t *fields, uint64_t *raw,
                     struct pmc_error *error)
{
    static const struct pmc_field filter_fields[] = {
        {PMC_FIELD(struct tile_filter, pattern, INTEGER), .max = 0xffffff, .required = true,
         .help = "What the phit must hold."},
        {PMC_FIELD(struct tile_filter, mask, INTEGER), .max = 0xffffff, .required = true,
         .help = "Which of its bits are compared."},
        {PMC_FIELD(struct tile_filter, phit, INTEGER), .max = 63, .fallback = "0",
         .help = "Which phit of a packet is compared."},
        {0},
    };
    if (chip != PMC_GEMINI || mmr->class != PMC_TILE_SETUP)
        return pmc_fail(error, PMC_INVALID, "give a raw value",
                        "only the set-up registers of Gemini's tiles have fields");
    struct tile_filter filter = {0};
    if (!pmc_spec_take(filter_fields, fields, &filter, error))
        return false;
    const uint64_t valid = 1 << 9;
    *raw = valid | filter.phit << 10 | filter.pattern << 16 | (uint64_t)filter.mask << 40;
    return true;
}
