/*
 * Work that would make the loop wait. A background does its pieces one after another, on a thread
 * that exists only while there are any. The loop's thread makes every call.
 */
#pragma once

#include "pmc/loop.h"

struct pmc_background;

/* Embedded in its owner, who fills the first three. It must stay where it is until `done`. */
struct pmc_work {
    void (*run)(void *data);  /* on the background's thread */
    void (*done)(void *data); /* afterwards, on the loop's; it may free the work, or add it again */
    void *data;
    STAILQ_ENTRY(pmc_work) link;
};

/* Borrows both. The thread has this name. */
struct pmc_background *pmc_background_new(struct pmc_loop *loop, const char *name,
                                          struct pmc_error *error);
/* Finishes its work first. */
void pmc_background_free(struct pmc_background *background);

/* False, with errno, if no thread could be started. Then neither function is called. */
bool pmc_background_add(struct pmc_background *background, struct pmc_work *work);
/* Waits until all that was added has run, and calls each `done`. For the start and the exit. */
void pmc_background_finish(struct pmc_background *background);
