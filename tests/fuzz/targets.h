/* Every parser that we wrote, behind one signature. Each aborts if a promise of its is broken. */
#pragma once

#include <stddef.h>

struct fuzz_target {
    const char *name; /* also its folder under inputs/ */
    void (*run)(const char *text, size_t length);
};

extern const struct fuzz_target fuzz_targets[]; /* one with no name ends them */

/* Runs a target on a terminated copy of the bytes. */
void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length);
