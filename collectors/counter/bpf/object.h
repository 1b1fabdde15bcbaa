/* A BPF object that is built into the daemon, with the links of its programs. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "pmc/error.h"

/* Defines NAME and NAME_end around the object that the Makefile compiled from FILE.bpf.c. */
#define PMC_BPF_EMBED(name, file)                                                                  \
    extern const char name[], name##_end[];                                                        \
    __asm__(".pushsection .rodata\n.balign 8\n.globl " #name ", " #name "_end\n" #name ":\n"       \
            ".incbin \"" file ".bpf.o\"\n" #name "_end:\n.popsection")

/* Starts zeroed. */
struct pmc_bpf_object {
    struct bpf_object *object;
    struct bpf_link *links[4];
    size_t linked;
};

bool pmc_bpf_object_open(struct pmc_bpf_object *self, const char *start, const char *end,
                         struct pmc_error *error);
/* Loads it, and attaches each program whose section says where. */
bool pmc_bpf_object_load(struct pmc_bpf_object *self, struct pmc_error *error);
/* Attaches a program to a raw tracepoint that this kernel may lack. */
bool pmc_bpf_object_attach(struct pmc_bpf_object *self, const char *program,
                           const char *tracepoint);
void pmc_bpf_object_close(struct pmc_bpf_object *self);

/* Explains the errno of a failed step, and yields false. */
bool pmc_bpf_refusal(struct pmc_error *error);
