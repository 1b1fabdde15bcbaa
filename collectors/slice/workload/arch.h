/* The few instructions that slices need from each architecture. Any thread may call. */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "pmc/util.h"

/* The last is the architecture's own time base, which only `auto` can choose. */
enum pmc_clock { PMC_CLOCK_AUTO, PMC_CLOCK_RDTSCP, PMC_CLOCK_RDTSC, PMC_CLOCK_NATIVE };

/* The additions in one pmc_arch_chain. */
enum { PMC_CHAIN_LENGTH = 100 };

/*
 * pmc_arch_clock    the best clock here
 * pmc_arch_ticks    reads it, after all earlier instructions and before all later ones
 * pmc_arch_counter  reads a PMU counter that the kernel has opened to user space
 * pmc_arch_nops     retires exactly 100 instructions a round, until done or cancelled
 * pmc_arch_chain    additions that each wait for the last; of a register, since some cores
 *                      fold constants away
 */
#if defined(__x86_64__)

#include <cpuid.h>

#define PMC_NATIVE_CLOCK      "tsc"
#define PMC_USER_READ_CONFIG1 0
#define PMC_USER_READ_FAULT   SIGSEGV
#define PMC_USER_READ_HINT                                                                         \
    "use counter: read, or write 1 to /sys/bus/event_source/devices/cpu/rdpmc"
#define PMC_CYCLES_PER_ADD 1

static inline enum pmc_clock pmc_arch_clock(void)
{
    unsigned eax, ebx, ecx, edx;
    bool has_rdtscp = __get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (edx >> 27 & 1);

    return has_rdtscp ? PMC_CLOCK_RDTSCP : PMC_CLOCK_RDTSC;
}

static inline uint64_t pmc_arch_ticks(enum pmc_clock clock)
{
    uint32_t low, high;

    if (clock == PMC_CLOCK_RDTSCP)
        __asm__ volatile("rdtscp; lfence" : "=a"(low), "=d"(high) : : "rcx", "memory");
    else
        __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

static inline uint64_t pmc_arch_counter(uint32_t number)
{
    uint32_t low, high;

    __asm__ volatile("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}

static inline void pmc_arch_nops(uint64_t rounds, const atomic_bool *cancelled)
{
    __asm__ volatile("test %0, %0; jz 2f\n"
                     "1: .rept 96; nop; .endr\n"
                     "cmpb $0, (%1); jne 2f; dec %0; jnz 1b\n"
                     "2:"
                     : "+&r"(rounds)
                     : "r"(cancelled)
                     : "cc", "memory");
}

static inline uint64_t pmc_arch_chain(uint64_t sum, uint64_t step)
{
    __asm__ volatile(".rept 100; add %1, %0; .endr" : "+&r"(sum) : "r"(step) : "cc");
    return sum;
}

#elif defined(__aarch64__)

#define PMC_NATIVE_CLOCK      "cntvct"
#define PMC_USER_READ_CONFIG1 2
#define PMC_USER_READ_FAULT   SIGILL
#define PMC_USER_READ_HINT    "use counter: read, or run sysctl kernel.perf_user_access=1"
#define PMC_CYCLES_PER_ADD    1

static inline enum pmc_clock pmc_arch_clock(void)
{
    return PMC_CLOCK_NATIVE;
}

static inline uint64_t pmc_arch_ticks(enum pmc_clock clock PMC_UNUSED)
{
    uint64_t ticks;

    __asm__ volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(ticks) : : "memory");
    return ticks;
}

static inline uint64_t pmc_arch_counter(uint32_t number)
{
    enum { CYCLE_COUNTER = 31 };
    uint64_t count;

    if (number == CYCLE_COUNTER)
        __asm__ volatile("isb; mrs %0, pmccntr_el0" : "=r"(count) : : "memory");
    else
        __asm__ volatile("msr pmselr_el0, %1; isb; mrs %0, pmxevcntr_el0"
                         : "=r"(count)
                         : "r"((uint64_t)number)
                         : "memory");
    return count;
}

static inline void pmc_arch_nops(uint64_t rounds, const atomic_bool *cancelled)
{
    __asm__ volatile("cbz %0, 2f\n"
                     "1: .rept 96; nop; .endr\n"
                     "ldrb w9, [%1]; cbnz w9, 2f; subs %0, %0, 1; b.ne 1b\n"
                     "2:"
                     : "+&r"(rounds)
                     : "r"(cancelled)
                     : "x9", "cc", "memory");
}

static inline uint64_t pmc_arch_chain(uint64_t sum, uint64_t step)
{
    __asm__ volatile(".rept 100; add %0, %0, %1; .endr" : "+&r"(sum) : "r"(step));
    return sum;
}

#elif defined(__powerpc64__)

#define PMC_NATIVE_CLOCK      "timebase"
#define PMC_USER_READ_CONFIG1 0
#define PMC_USER_READ_FAULT   SIGILL
#define PMC_USER_READ_HINT    "use counter: read"
#define PMC_CYCLES_PER_ADD    2

static inline enum pmc_clock pmc_arch_clock(void)
{
    return PMC_CLOCK_NATIVE;
}

static inline uint64_t pmc_arch_ticks(enum pmc_clock clock PMC_UNUSED)
{
    uint64_t ticks;

    __asm__ volatile("isync; mfspr %0, 268; isync" : "=r"(ticks) : : "memory");
    return ticks;
}

/* Linux never sets cap_user_rdpmc here, so nothing calls this. */
static inline uint64_t pmc_arch_counter(uint32_t number PMC_UNUSED)
{
    __builtin_trap();
}

static inline void pmc_arch_nops(uint64_t rounds, const atomic_bool *cancelled)
{
    __asm__ volatile("cmpdi %0, 0; beq 2f\n"
                     "1: .rept 95; nop; .endr\n"
                     "lbz 9, 0(%1); cmpwi 9, 0; bne 2f; addic. %0, %0, -1; bne 1b\n"
                     "2:"
                     : "+&r"(rounds)
                     : "b"(cancelled)
                     : "r9", "cr0", "xer", "memory");
}

static inline uint64_t pmc_arch_chain(uint64_t sum, uint64_t step)
{
    __asm__ volatile(".rept 100; add %0, %0, %1; .endr" : "+&r"(sum) : "r"(step));
    return sum;
}

#else
#error "slices know the time bases of x86-64, arm64 and ppc64 only"
#endif
