/*
 * The registers of an x86 PMU, for QEMU, so that the kernel's real Intel and AMD drivers load.
 *
 * Nothing real is measured. A counter that is switched on grows with time, at a rate that its
 * encoding fixes: two programs see the same rate only if they asked for the same event.
 * Privilege levels are ignored, and no counter interrupts. X86_PMU, in the environment, names
 * one of the layouts in pmu.c.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pmu;

/* One CPU's PMU, with its counters brought up to this time. */
struct pmu *pmu_at(int cpu, int64_t nanoseconds);

/* These return false for a register that is not the PMU's. */
bool pmu_read_msr(struct pmu *pmu, uint32_t msr, uint64_t *value);
bool pmu_write_msr(struct pmu *pmu, uint32_t msr, uint64_t value);

uint64_t pmu_rdpmc(const struct pmu *pmu, uint32_t index);

/* Adds the PMU to what CPUID has answered. */
void pmu_cpuid(const struct pmu *pmu, uint32_t leaf, uint32_t subleaf, uint32_t *eax, uint32_t *ebx,
               uint32_t *ecx, uint32_t *edx);
