#include "targets.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/daemon/daemon.h"

const struct fuzz_target *fuzz_targets;

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length)
{
    char *text = calloc(1, length + 1);

    assert(text);
    target->run(memcpy(text, bytes, length), length);
    free(text);
}

struct pmc_daemon *fuzz_daemon(void)
{
    static struct pmc_options options;
    static struct pmc_daemon *daemon;
    struct pmc_error error;

    if (!daemon &&
        pmc_options_parse(&options, 2, (char *[]){"fuzz", "--log.level=error", NULL}, &error))
        daemon = pmc_daemon_new(&options, &error);
    assert(daemon);
    return daemon;
}

void fuzz_expect_explained(bool accepted, const struct pmc_error *error)
{
    assert(accepted || (error->detail[0] && error->hint[0] && error->kind != PMC_INTERNAL));
}
