#include "advice.h"

#include <string.h>

#include "pmc/util.h"

#define INTEL_PREFIX "tma_"

#define SHRINK_CODE "Look at code size, inlining and profile-guided optimisation"
#define BLOCK_DATA  "Work on blocks of data that fit in a nearer cache"
#define FIX_BRANCHES                                                                               \
    "Look at branches that depend on data: sort the data, or compute the result without a branch"
#define SHORTEN_CHAINS "Shorten chains of instructions that depend on each other, and vectorise"
#define FIND_MICROCODE "Look for denormal numbers, string instructions, gathers and divisions"

static const struct pmc_advice table[] = {
    /* The verdicts. */
    {"neighbour", "waited for a CPU that a neighbour had",
     "Give it a larger CPU weight (in Kubernetes, a larger request), give the neighbour a limit, "
     "or "
     "keep the two on different CPUs"},
    {"quota", "was held back by its own CPU quota",
     "Raise the quota (cpu.max, CPUQuota=, or the CPU limit in Kubernetes), or run fewer threads"},
    {"threads", "had more threads ready to run than CPUs to run them on",
     "Run fewer threads, or give it more CPUs. Check how its threads are bound"},
    {"waiting", "waited for a CPU", NULL},
    {"asleep", "slept for most of the time, and did not lack a CPU",
     "If it is slow, look at what it sleeps on: a disk, the network, a lock or another service"},
    {"running", "ran, and did not lack a CPU", NULL},
    {"unknown", "ran for little of the time, and may have slept or waited", NULL},

    /* The first level, on any CPU. */
    {"backend_bound", "waited for memory or for an execution unit",
     "Look at data layout, blocking, NUMA placement and huge pages"},
    {"frontend_bound", "waited for instructions", SHRINK_CODE},
    {"bad_speculation", "did work that had to be thrown away", FIX_BRANCHES},
    {"retiring", "did useful work", "Look at vectorisation, or for a better algorithm"},
    {"smt_contention", "gave way to the other thread of the same core",
     "Run one thread on each core"},

    /* Intel's. */
    {"memory_bound", "waited for memory", "Look at data layout, blocking and NUMA placement"},
    {"l1_bound", "waited for loads that hit the first-level cache",
     "Look for chains of pointers, and for loads that overlap an earlier store"},
    {"dtlb_load", "waited for addresses to be translated", "Use huge pages"},
    {"lock_latency", "waited for atomic instructions", "Take locks less often"},
    {"split_loads", "waited for loads that cross a cache line", "Align the data to 64 bytes"},
    {"l2_bound", "waited for the second-level cache", BLOCK_DATA},
    {"l3_bound", "waited for the last-level cache", BLOCK_DATA},
    {"contested_accesses", "waited for data that another core had written",
     "Give each thread its own cache lines. `perf c2c` finds those that are shared"},
    {"data_sharing", "waited for data in another core's cache",
     "Keep threads that share data on cores that share a cache"},
    {"dram_bound", "waited for main memory", "Keep the data smaller, and read it in order"},
    {"mem_bandwidth", "waited for the bandwidth of main memory",
     "Move less data, or spread the work over more sockets. More threads will not help"},
    {"mem_latency", "waited for the latency of main memory",
     "Read the data in order or prefetch it, and keep it on the thread's own NUMA node"},
    {"store_bound", "waited for stores", "Write less, and in order"},
    {"false_sharing", "waited for cache lines that several cores write",
     "Give each thread its own cache lines. `perf c2c` finds those that are shared"},
    {"core_bound", "waited for an execution unit", SHORTEN_CHAINS},
    {"divider", "waited for divisions and square roots", "Multiply by a reciprocal where you can"},
    {"serializing_operation", "waited for instructions that drain the pipeline",
     "Look for spin loops, fences and frequent system calls"},
    {"ports_utilization", "kept few execution units busy at once", SHORTEN_CHAINS},
    {"fetch_latency", "waited for instructions to be fetched", SHRINK_CODE},
    {"icache_misses", "waited for the instruction cache", SHRINK_CODE},
    {"itlb_misses", "waited for the addresses of code to be translated",
     "Put the code on huge pages, and its hot functions together"},
    {"branch_resteers", "waited for instructions after a branch", FIX_BRANCHES},
    {"fetch_bandwidth", "waited for instructions to be decoded", "Keep hot loops small"},
    {"branch_mispredicts", "mispredicted branches", FIX_BRANCHES},
    {"machine_clears", "had the pipeline cleared",
     "Look for data that threads share, and for code that changes itself"},
    {"light_operations", "did useful work in simple instructions", NULL},
    {"heavy_operations", "ran instructions that take many operations", FIND_MICROCODE},

    /* AMD's. */
    {"backend_bound_memory", "waited for memory",
     "Look at data layout, blocking, NUMA placement and huge pages"},
    {"backend_bound_cpu", "waited for an execution unit", SHORTEN_CHAINS},
    {"frontend_bound_latency", "waited for instructions to be fetched", SHRINK_CODE},
    {"frontend_bound_bandwidth", "waited for instructions to be decoded", "Keep hot loops small"},
    {"bad_speculation_mispredicts", "mispredicted branches", FIX_BRANCHES},
    {"retiring_fastpath", "did useful work in simple instructions", NULL},
    {"retiring_microcode", "ran instructions that take many operations", FIND_MICROCODE},
};

const struct pmc_advice *pmc_advice_for(const char *name)
{
    if (!strncmp(name, INTEL_PREFIX, strlen(INTEL_PREFIX)))
        name += strlen(INTEL_PREFIX);
    for (size_t i = 0; i < PMC_COUNT(table); i++)
        if (!strcmp(table[i].name, name))
            return &table[i];
    return NULL;
}
