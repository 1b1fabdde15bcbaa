/*
 * Each checked workload starts from a volatile input, so that no compiler can work out its answer,
 * and holds that answer to something that does not come from the input.
 */
#include "workload.h"

#include <math.h>

#include "arch.h"
#include "pmc/duration.h"

/* 2^64 over the golden ratio: its multiples work every bit. */
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

static bool goes_on(const struct pmc_work_order *work, uint64_t done)
{
    return done < work->iterations && !atomic_load_explicit(work->cancelled, memory_order_relaxed);
}

static bool run_nop(const struct pmc_work_order *work)
{
    pmc_arch_nops(work->iterations, work->cancelled);
    return true;
}

static const volatile uint64_t atomic_stride = GOLDEN;

/* Each exchange must give back what the one before put in. */
static bool run_atomic(const struct pmc_work_order *work)
{
    volatile _Atomic uint64_t cell = 0;
    uint64_t token = 0, stride = atomic_stride, wrong = 0;

    for (uint64_t i = 0; goes_on(work, i); i++) {
        token += stride;
        wrong |= atomic_exchange(&cell, token) ^ (i * GOLDEN);
    }
    return !wrong;
}

static const volatile uint8_t crc32_message[] = {'1', '2', '3', '4', '5', '6', '7', '8', '9'};

/* CRC-32/ISO-HDLC, a bit at a time, against its published check value. */
static bool run_crc32(const struct pmc_work_order *work)
{
    uint32_t wrong = 0;

    for (uint64_t i = 0; goes_on(work, i); i++) {
        uint32_t crc = UINT32_MAX;

        for (size_t byte = 0; byte < sizeof crc32_message; byte++) {
            crc ^= crc32_message[byte];
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
        }
        wrong |= ~crc ^ 0xcbf43926;
    }
    return !wrong;
}

const char *const pmc_surface_names[] = {
    "ellipsoid",
    "hyperboloid_one_sheet",
    "hyperboloid_two_sheets",
    "elliptic_cylinder",
    "hyperbolic_cylinder",
    "parallel_planes",
    NULL,
};

/* The signs in (x/a)^2 +- (y/b)^2 +- (z/c)^2 = 1, in the order of the names. */
static const struct surface {
    double y, z;
} surfaces[] = {{1, 1}, {1, -1}, {-1, -1}, {1, 0}, {-1, 0}, {0, 0}};

static const volatile double conic_axes[] = {3, 2, 1.5};

/* 64 places in [-2, 2), from the middle, where every surface has a solution. */
static double grid(uint64_t step)
{
    return (int)((step + 32) % 64) / 16.0 - 2;
}

/* Solves for x, and puts it into the same equation with its fractions cleared. */
static bool run_conic(const struct pmc_work_order *work)
{
    const struct surface sign = surfaces[work->variant];
    bool right = true;

    for (uint64_t i = 0; goes_on(work, i); i++) {
        double y = grid(i), z = grid(i / 64);
        double v = y / conic_axes[1], w = z / conic_axes[2];
        double square = 1 - sign.y * v * v - sign.z * w * w;

        if (square < 0)
            continue;
        double x = conic_axes[0] * sqrt(square);
        right &= fabs(4 * x * x + 9 * sign.y * y * y + 16 * sign.z * z * z - 36) <= 1e-7;
    }
    return right;
}

static const volatile uint64_t turbo_step = GOLDEN;

/* The loop's own instructions run beside the chain, so the chain alone sets the pace. */
static bool run_turbo(const struct pmc_work_order *work)
{
    uint64_t sum = 0, step = turbo_step;

    for (uint64_t i = 0; goes_on(work, i); i++)
        sum = pmc_arch_chain(sum, step);
    return sum == work->iterations * PMC_CHAIN_LENGTH * GOLDEN;
}

enum { DARTS_PER_ROUND = 8192, DART_BITS = 26 };

/* The multiplier and increment of a linear congruential generator; the latter is its seed too. */
static const volatile uint64_t monte_carlo_generator[] = {UINT64_C(6364136223846793005), GOLDEN};

/*
 * Throws darts at a quarter circle. Integers and doubles are both exact at this size, so they must
 * agree on the hits, and the hits must give pi to within five standard deviations.
 */
static bool throw_darts(unsigned darts)
{
    const uint64_t multiplier = monte_carlo_generator[0], increment = monte_carlo_generator[1];
    const int64_t radius = INT64_C(1) << DART_BITS;
    uint64_t state = increment;
    unsigned hits = 0, real_hits = 0;

    for (unsigned i = 0; i < darts; i++) {
        state = state * multiplier + increment;
        int64_t x = state >> (64 - DART_BITS);
        state = state * multiplier + increment;
        int64_t y = state >> (64 - DART_BITS);
        double u = (double)x / radius, v = (double)y / radius;

        hits += x * x + y * y < radius * radius;
        real_hits += u * u + v * v < 1;
    }
    return hits == real_hits &&
           fabs(4.0 * hits / darts - M_PI) <= 5 * sqrt(M_PI * (4 - M_PI) / darts);
}

/* Every round starts from the seed, so chance has no say: a test tries each possible length. */
static bool run_monte_carlo(const struct pmc_work_order *work)
{
    bool right = true;

    for (uint64_t i = 0; goes_on(work, i); i += DARTS_PER_ROUND)
        right &= throw_darts(PMC_MIN(work->iterations - i, DARTS_PER_ROUND));
    return right;
}

const char *const pmc_workload_names[] = {
    "observe", "nop", "atomic", "crc32", "conic", "turbo", "monte_carlo", NULL,
};

const struct pmc_workload pmc_workloads[] = {
    [PMC_WORKLOAD_NOP] = {run_nop, .iterations = 150000},
    [PMC_WORKLOAD_ATOMIC] = {run_atomic, .iterations = 250000},
    [PMC_WORKLOAD_CRC32] = {run_crc32, .iterations = 12000},
    [PMC_WORKLOAD_CONIC] = {run_conic, .iterations = 100000, .has_variants = true},
    [PMC_WORKLOAD_TURBO] = {run_turbo, .iterations = 30000,
                            .cycles = PMC_CHAIN_LENGTH * PMC_CYCLES_PER_ADD, .exclusive = true},
    [PMC_WORKLOAD_MONTE_CARLO] = {run_monte_carlo, .iterations = 300000},
};

double pmc_workload_estimate(const struct pmc_workload *workload, unsigned variant,
                             uint64_t iterations)
{
    const atomic_bool never = false;
    const struct pmc_work_order trial = {workload->iterations / 8, variant, &never};
    int64_t best = INT64_MAX;

    for (int i = 0; i < 3; i++) {
        int64_t before = pmc_thread_time();

        workload->run(&trial);
        int64_t took = pmc_thread_time() - before;
        best = PMC_MIN(best, took);
    }
    return (double)best / trial.iterations * iterations;
}
