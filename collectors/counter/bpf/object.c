#include "object.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

bool pmc_bpf_refusal(struct pmc_error *error)
{
    bool denied = errno == EPERM || errno == EACCES;

    return pmc_fail(error, denied ? PMC_PERMISSION : PMC_UNSUPPORTED,
                    denied ? "give the daemon CAP_BPF and CAP_PERFMON, and let it call bpf(2)"
                           : "use Linux 5.10 or later, with CONFIG_DEBUG_INFO_BTF",
                    "the kernel will not run the BPF program: %m");
}

bool pmc_bpf_object_open(struct pmc_bpf_object *self, const char *start, const char *end,
                         struct pmc_error *error)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pmc");

    libbpf_set_print(NULL);
    self->object = bpf_object__open_mem(start, end - start, &options);
    return self->object || pmc_bpf_refusal(error);
}

static bool keep(struct pmc_bpf_object *self, struct bpf_link *link)
{
    if (link)
        self->links[self->linked++] = link;
    return link;
}

bool pmc_bpf_object_load(struct pmc_bpf_object *self, struct pmc_error *error)
{
    bool loaded = bpf_object__load(self->object) == 0;
    struct bpf_program *program;

    bpf_object__for_each_program(program, self->object)
        if (loaded && strchr(bpf_program__section_name(program), '/'))
            loaded = keep(self, bpf_program__attach(program));
    if (!loaded)
        pmc_bpf_refusal(error);
    malloc_trim(0); /* libbpf has parsed, and freed, megabytes of the kernel's types */
    return loaded;
}

bool pmc_bpf_object_attach(struct pmc_bpf_object *self, const char *program, const char *tracepoint)
{
    return keep(self, bpf_program__attach_raw_tracepoint(
                          bpf_object__find_program_by_name(self->object, program), tracepoint));
}

void pmc_bpf_object_close(struct pmc_bpf_object *self)
{
    while (self->linked)
        bpf_link__destroy(self->links[--self->linked]);
    bpf_object__close(self->object);
}
