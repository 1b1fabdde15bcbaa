#include "preset_table.h"

#include <string.h>

#include "pmc/suggest.h"

/* PromQL for an event's rate, in a group that is named after its preset. */
#define RATE(group, event)                                                                         \
    "sum without (event, pmu, unit) (rate(pmc_group_events_total{group=\"" group                   \
    "\",event=\"" event "\"}[5m]))"
#define RATIO(group, above, below) RATE(group, above) " / " RATE(group, below)
#define RATES(group)               "rate(pmc_group_events_total{group=\"" group "\"}[5m])"
#define WATTS                      "watts = Joules / seconds, for each domain"

#define METRICS(group) "pmc_group_metric{group=\"" group "\"}"
#define EVENTS(...)    .events = {__VA_ARGS__}

static const struct pmc_preset_variant ipc[] = {
    {EVENTS("instructions", "cycles"), .formula = "instructions per cycle = instructions / cycles",
     RATIO("ipc", "instructions", "cycles")},
    {0},
};

static const struct pmc_preset_variant software[] = {
    {EVENTS("cpu-clock", "context-switches", "cpu-migrations", "page-faults", "major-faults"),
     .formula = "events per second = count / seconds; cpu-clock is in nanoseconds",
     RATES("software")},
    {0},
};

static const struct pmc_preset_variant cache[] = {
    {EVENTS("cache-references", "cache-misses", "instructions"),
     .formula = "miss ratio = cache-misses / cache-references; misses per thousand instructions = "
                "1000 * cache-misses / instructions",
     RATIO("cache", "cache-misses", "cache-references")},
    {0},
};

static const struct pmc_preset_variant branch[] = {
    {EVENTS("branches", "branch-misses", "instructions"),
     .formula = "miss ratio = branch-misses / branches",
     RATIO("branch", "branch-misses", "branches")},
    {EVENTS("branch-misses", "instructions"),
     .formula = "misses per thousand instructions = 1000 * branch-misses / instructions",
     "1000 * " RATIO("branch", "branch-misses", "instructions")},
    {0},
};

static const struct pmc_preset_variant tlb[] = {
    {EVENTS("dTLB-load-misses", "iTLB-load-misses", "instructions"),
     .formula =
         "misses per thousand instructions = 1000 * dTLB-load-misses / instructions, and likewise "
         "for the iTLB",
     "1000 * " RATIO("tlb", "dTLB-load-misses", "instructions")},
    {0},
};

static const struct pmc_preset_variant stalls[] = {
    {EVENTS("cycles", "stalled-cycles-frontend", "stalled-cycles-backend"),
     .formula = "share stalled = stalled-cycles-backend / cycles, and likewise for the front end",
     RATIO("stalls", "stalled-cycles-backend", "cycles")},
    {EVENTS("cycles", "CYCLE_ACTIVITY:STALLS_TOTAL"),
     .formula = "share stalled = CYCLE_ACTIVITY:STALLS_TOTAL / cycles",
     RATIO("stalls", "CYCLE_ACTIVITY:STALLS_TOTAL", "cycles")},
    {EVENTS("cycles", "stalled-cycles-frontend"),
     .formula = "share stalled in the front end = stalled-cycles-frontend / cycles",
     RATIO("stalls", "stalled-cycles-frontend", "cycles")},
    {EVENTS("cycles", "CYCLE_ACTIVITY.STALLS_TOTAL"),
     .formula = "share stalled = CYCLE_ACTIVITY.STALLS_TOTAL / cycles",
     RATIO("stalls", "CYCLE_ACTIVITY.STALLS_TOTAL", "cycles")},
    {0},
};

static const struct pmc_preset_variant scheduler[] = {
    {EVENTS("context-switches", "cpu-migrations", "sched:sched_wakeup"),
     .formula =
         "migrations per switch = cpu-migrations / context-switches; far more switches than twice "
         "the wake-ups mean preemption",
     RATIO("scheduler", "cpu-migrations", "context-switches")},
    {EVENTS("context-switches", "cpu-migrations"),
     .formula = "migrations per switch = cpu-migrations / context-switches",
     RATIO("scheduler", "cpu-migrations", "context-switches")},
    {0},
};

static const struct pmc_preset_variant contention[] = {
    {EVENTS("runqueue-wait", "runqueue-wait-others", "runqueue-wait-caused", "throttled-time",
            "cpu-clock"),
     .formula = "seconds waited for others, for each second run = runqueue-wait-others / cpu-clock",
     RATIO("contention", "runqueue-wait-others", "cpu-clock")},
    {0},
};

static const struct pmc_preset_variant frequency[] = {
    {EVENTS("msr/aperf/", "msr/mperf/", "msr/tsc/"),
     .formula = "hertz while busy = aperf / mperf * the TSC's rate",
     "pmc_group_metric{group=\"frequency\",metric=\"frequency\"}",
     .metrics = {{"frequency", "msr@aperf@ / msr@mperf@ * #system_tsc_freq", "1Hz"},
                 {"busy_share", "msr@mperf@ / msr@tsc@", "100%"}}},
    {EVENTS("cycles", "ref-cycles"),
     .formula = "hertz while busy = cycles / ref-cycles * the TSC's rate", METRICS("frequency"),
     .metrics = {{"frequency", "cycles / ref-cycles * #system_tsc_freq", "1Hz"}}},
    {EVENTS("cycles", "cpu-clock"),
     .formula = "mean hertz, idle time included = 10^9 * cycles / cpu-clock", METRICS("frequency"),
     .metrics = {{"mean_frequency", "cycles / cpu-clock", "1e9Hz"}}},
    {0},
};

static const struct pmc_preset_variant power[] = {
    {EVENTS("power/energy-pkg/", "power/energy-ram/"), .formula = WATTS, RATES("power")},
    {EVENTS("power/energy-pkg/"), .formula = WATTS, RATES("power")},
    {0},
};

#define BYTES(read, written)                                                                       \
    .metrics = {{"memory_read_bytes", "(" read ") / duration_time", "1bytes/s"},                   \
                {"memory_write_bytes", "(" written ") / duration_time", "1bytes/s"}}
/* Each count is a line of 64 bytes, and sysfs scales it to MiB. */
#define NAMED_BY_INTELS_DRIVER(pmu, reads, writes)                                                 \
    EVENTS(pmu "/" reads "/", pmu "/" writes "/"),                                                 \
        .formula = "bytes per second = (MiB read + MiB written) * 2^20 / seconds",                 \
        "2^20 * sum without (event, pmu, unit) (" RATES("memory_bandwidth") ")",                   \
        BYTES("64 * " pmu "@" reads "@", "64 * " pmu "@" writes "@")
#define TRANSFERS(read, written)                                                                   \
    .formula = "bytes per second = transfers * their size / seconds",                              \
    "sum without (metric) (" METRICS("memory_bandwidth") ")", BYTES(read, written)

static const struct pmc_preset_variant memory_bandwidth[] = {
    {NAMED_BY_INTELS_DRIVER("uncore_imc", "cas_count_read", "cas_count_write")},
    {NAMED_BY_INTELS_DRIVER("uncore_imc_free_running", "data_read", "data_write")},
    {NAMED_BY_INTELS_DRIVER("uncore_imc", "data_reads", "data_writes")},
    /* Granite Rapids and Sierra Forest. */
    {TRANSFERS("64 * (uncore_imc@UNC_M_CAS_COUNT_SCH0.RD@ + uncore_imc@UNC_M_CAS_COUNT_SCH1.RD@)",
               "64 * (uncore_imc@UNC_M_CAS_COUNT_SCH0.WR@ + uncore_imc@UNC_M_CAS_COUNT_SCH1.WR@)")},
    /* From Zen 4 on: the memory controllers, or before Linux 6.7 the fabric. */
    {TRANSFERS("64 * amd_umc@umc_cas_cmd.rd@", "64 * amd_umc@umc_cas_cmd.wr@")},
    {TRANSFERS(
        "64 * (dram_read_data_for_local_processor + dram_read_data_for_remote_processor)",
        "64 * (dram_write_data_for_local_processor + dram_write_data_for_remote_processor)")},
    /* Neoverse has no memory controller of its own: NVIDIA's Grace, and Alibaba's Yitian 710. */
    {TRANSFERS("32 * nvidia_scf_pmu@cmem_rd_data@", "nvidia_scf_pmu@cmem_wr_total_bytes@")},
    {TRANSFERS("64 * ali_drw@hif_rd@", "64 * (ali_drw@hif_wr@ + ali_drw@hif_rmw@)")},
    {0},
};

#define SHARES(scale_unit, retiring, bad_speculation, frontend, backend)                           \
    .formula = "the share of issue slots that retire, are wasted on bad speculation, or wait for " \
               "the front end or the back end",                                                    \
    METRICS("topdown"),                                                                            \
    .metrics = {{"retiring", retiring, scale_unit},                                                \
                {"bad_speculation", bad_speculation, scale_unit},                                  \
                {"frontend_bound", frontend, scale_unit},                                          \
                {"backend_bound", backend, scale_unit}}
#define SHARE(name)                                                                                \
    "topdown\\-" name                                                                              \
    " / (topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + topdown\\-be\\-bound)"
/* The hardware books dropped micro-operations to the front end. */
#define DROPPED "(INT_MISC.UOP_DROPPING / slots if has_event(INT_MISC.UOP_DROPPING) else 0)"

static const struct pmc_preset_variant topdown[] = {
    {SHARES(NULL, "tma_retiring", "tma_bad_speculation", "tma_frontend_bound",
            "tma_backend_bound")},
    /* From Ice Lake on, where the tables are missing or have no metrics. */
    {SHARES("100%", SHARE("retiring"), SHARE("bad\\-spec") " + " DROPPED,
            SHARE("fe\\-bound") " - " DROPPED, SHARE("be\\-bound"))},
    /* From Zen 4 on. The tables' own would give 0 for a target that did not run. */
    {SHARES("100%", "ex_ret_ops / total_dispatch_slots",
            "(de_src_op_disp.all - ex_ret_ops) / total_dispatch_slots",
            "de_no_dispatch_per_slot.no_ops_from_frontend / total_dispatch_slots",
            "de_no_dispatch_per_slot.backend_stalls / total_dispatch_slots")},
    /* Arm. */
    {SHARES(NULL, "retiring", "bad_speculation", "frontend_bound", "backend_bound")},
    {0},
};

#define FLOPS(operations)                                                                          \
    .formula =                                                                                     \
        "floating-point operations per second, of every precision; a fused multiply-add is two",   \
    METRICS("flops"), .metrics = {{"flops", "(" operations ") / duration_time", "1flops/s"}}
#define FP(name)   "FP_ARITH_INST_RETIRED." name
#define HALF(name) "FP_ARITH_INST_RETIRED2." name
#define UP_TO_FOUR FP("SCALAR") " + 2 * " FP("128B_PACKED_DOUBLE") " + 4 * " FP("4_FLOPS")
/* Linux 6.12's table for Skylake servers gives 8_FLOPS the unit mask of 4_FLOPS. */
#define UP_TO_SIXTEEN                                                                              \
    UP_TO_FOUR " + 8 * cpu@event=0xc7,umask=0x60@ + 16 * " FP("512B_PACKED_SINGLE")
#define HALVES                                                                                     \
    HALF("SCALAR_HALF")                                                                            \
    " + 2 * " HALF("COMPLEX_SCALAR_HALF") " + 8 * " HALF("128B_PACKED_HALF") " + 16 * " HALF(      \
        "256B_PACKED_HALF") " + 32 * " HALF("512B_PACKED_HALF")

static const struct pmc_preset_variant flops[] = {
    {FLOPS(UP_TO_SIXTEEN " + (" HALVES " if has_event(" HALF("SCALAR_HALF") ") else 0)")},
    {FLOPS(UP_TO_FOUR " + 8 * " FP("256B_PACKED_SINGLE"))},
    {FLOPS("FP_FLOPS_RETIRED.ALL")},   /* Intel's small cores */
    {FLOPS("fp_ret_sse_avx_ops.all")}, /* Zen */
    /* Arm counts scalable operations for each 128 bits; Neoverse V1 has 256, and A64FX 512. */
    {FLOPS("FP_FIXED_OPS_SPEC + FP_SCALE_OPS_SPEC * (2 if strcmp_cpuid_str(0x410fd400) else 4 if "
           "strcmp_cpuid_str(0x460f0010) else 1)")},
    {0},
};

#define PRESET(rows, text) .name = #rows, .description = (text), .variants = rows

const struct pmc_preset pmc_presets[] = {
    {PRESET(ipc, "How much work each cycle does")},
    {PRESET(software, "What any kernel counts, with or without a PMU")},
    {PRESET(
        cache,
        "How often a cache misses: the last level on Intel, L2 on AMD, and L1 on Arm and POWER")},
    {PRESET(branch, "How often branches are mispredicted")},
    {PRESET(tlb, "How often address translation misses, and so whether huge pages would help")},
    {PRESET(stalls, "The share of cycles in which the core waits")},
    {PRESET(scheduler, "How often tasks wake, switch and move")},
    {PRESET(contention, "How long each cgroup waits for a CPU, and makes others wait")},
    {PRESET(frequency, "The clock at which cores really run"), .has_generic_events = true},
    {PRESET(power, "What each package and its memory draw")},
    {PRESET(memory_bandwidth, "The traffic through each package's memory controllers")},
    {PRESET(topdown, "What holds the core back: the first level of top-down analysis"),
     .of_cores = true, .level = 1},
    {PRESET(flops, "How much floating-point work is done"), .of_cores = true},
    {0},
};

const struct pmc_preset *pmc_preset_find(const char *name, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};

    for (const struct pmc_preset *preset = pmc_presets; preset->name; preset++) {
        if (strcmp(preset->name, name) == 0)
            return preset;
        pmc_suggestions_offer(&suggestions, preset->name);
    }
    pmc_error_set(error, PMC_INVALID, "GET /api/v1/presets lists them", "unknown preset %.64s",
                  name);
    pmc_suggestions_hint(&suggestions, error);
    return NULL;
}
