/*
 * The registers of an x86 PMU, for QEMU, so that the kernel's real Intel and AMD drivers load.
 *
 * Nothing real is measured. A counter that is switched on grows with time, at a rate that its
 * encoding fixes: two programs see the same rate only if they asked for the same event.
 * Privilege levels are ignored, and no counter interrupts. X86_PMU, in the environment, names
 * one of the layouts in pmu.c. The guest changes how a CPU counts by writing to the registers of
 * `enum steering_register`.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pmu;

/* MSRs that no real CPU has. Each is about the CPU that it is written on. */
enum steering_register {
    STEER_RESET = 0x504d4300, /* undoes all the others */
    STEER_IDLE,               /* 1: it counts as a halted thread does, whatever runs on it */
    STEER_STILL,              /* the `enum still` bits of the registers that do not advance */
    STEER_SKIP,               /* counts as much at once as in so many nanoseconds */
    STEER_SPEED,              /* everything counts so many times as fast */
    STEER_TOPDOWN,            /* what PERF_METRICS reads */
    STEER_RATE,               /* an encoding in the low 40 bits; its events a microsecond above */
};

enum still {
    STILL_COUNTERS = 1 << 0, /* the general and the fixed ones */
    STILL_APERF = 1 << 1,
    STILL_MPERF = 1 << 2,
    STILL_IRPERF = 1 << 3,
    STILL_ENERGY = 1 << 4, /* on a package's first CPU */
};

/* One CPU's PMU, with its counters brought up to this time. A package has `cores` of `threads`. */
struct pmu *pmu_at(int cpu, int cores, int threads, int64_t nanoseconds);

/* These return false for a register that is not the PMU's. */
bool pmu_read_msr(struct pmu *pmu, uint32_t msr, uint64_t *value);
bool pmu_write_msr(struct pmu *pmu, uint32_t msr, uint64_t value);

uint64_t pmu_rdpmc(const struct pmu *pmu, uint32_t index);

/* Adds the PMU to what CPUID has answered. */
void pmu_cpuid(const struct pmu *pmu, uint32_t leaf, uint32_t subleaf, uint32_t *eax, uint32_t *ebx,
               uint32_t *ecx, uint32_t *edx);
