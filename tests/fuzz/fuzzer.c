/* libFuzzer's entry point. The variable FUZZ_TARGET names the parser. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *name = getenv("FUZZ_TARGET");

    for (const struct fuzz_target *target = fuzz_targets; name && target; target = target->next) {
        if (strcmp(target->name, name) == 0) {
            fuzz_run(target, bytes, length);
            return 0;
        }
    }
    abort();
}
