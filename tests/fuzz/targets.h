/*
 * Every parser that we wrote, behind one signature. Each aborts if a promise of its is broken.
 * To add one, use FUZZ_TARGET in any file of this folder, and put a seed under inputs/NAME.
 */
#pragma once

#include "pmc/error.h"

struct fuzz_target {
    const char *name; /* also its folder under inputs/ */
    void (*run)(const char *text, size_t length);
    const struct fuzz_target *next;
};

/* A list, complete before main starts. */
extern const struct fuzz_target *fuzz_targets;

#define FUZZ_TARGET(name, function)                                                                \
    static struct fuzz_target name##_target;                                                       \
    __attribute__((constructor)) static void add_##name##_target(void)                             \
    {                                                                                              \
        name##_target.next = fuzz_targets;                                                         \
        fuzz_targets = &name##_target;                                                             \
    }                                                                                              \
    static struct fuzz_target name##_target = {#name, function, NULL}

/* Runs a target on a terminated copy of the bytes. */
void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length);

/* A daemon that is never started, so it listens nowhere and arms nothing. */
struct pmc_daemon *fuzz_daemon(void);
/* Aborts if an input was refused without a cause and a remedy. */
void fuzz_expect_explained(bool accepted, const struct pmc_error *error);
