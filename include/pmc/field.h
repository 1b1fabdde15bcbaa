/* One field of a spec: its type, its limits, and how a JSON value is checked against them. */
#pragma once

#include "pmc/error.h"

enum { PMC_NAME_SIZE = 65, PMC_TEXT_LIMIT = 1024, PMC_LABEL_LIMIT = 16 };

/* Beside each type stands the struct member that it fills. An absent field leaves it alone. */
enum pmc_field_type {
    PMC_FIELD_BOOL,     /* bool */
    PMC_FIELD_INTEGER,  /* int64_t, min to max; also from a string, in decimal or hex */
    PMC_FIELD_NUMBER,   /* double, min to max */
    PMC_FIELD_DURATION, /* int64_t, at least min */
    PMC_FIELD_TEXT,     /* const char *, of 1 to max bytes, or to PMC_TEXT_LIMIT */
    PMC_FIELD_NAME,     /* const char *: 1 to 64 of A-Za-z0-9_.- */
    PMC_FIELD_CGROUP,   /* const char *, canonical */
    PMC_FIELD_CHOICE,   /* an enum: the index in `choices` */
    PMC_FIELD_CHOICES,  /* unsigned: a bit for each index, from one choice or a list of them */
    PMC_FIELD_CPUS,     /* struct pmc_cpus */
    PMC_FIELD_TEXTS,    /* json_t *: min to max texts; one text stands for a list of one */
    PMC_FIELD_LISTS,    /* json_t *: 1 to max such lists, each of min to max texts */
    PMC_FIELD_OBJECT,   /* json_t *: any object, for its owner to check */
    PMC_FIELD_LABELS,   /* json_t *: up to PMC_LABEL_LIMIT label names, each to a text */
};

struct pmc_field {
    const char *name; /* NULL ends the table */
    enum pmc_field_type type;
    size_t offset;
    const char *help;
    const char *fallback;       /* the default, as JSON */
    const char *const *choices; /* ends with NULL */
    int64_t min, max;
    bool required;
    unsigned rivalry; /* fields that share a number other than 0 exclude each other */
};

/* {PMC_FIELD(struct slice_spec, period, DURATION), .help = "..."} */
#define PMC_FIELD(owner, member, kind)                                                             \
    .name = #member, .type = PMC_FIELD_##kind, .offset = offsetof(owner, member)

/* Fills the field's member. Returns the value anew in its one spelling; the member may borrow. */
json_t *pmc_field_read(const struct pmc_field *field, json_t *value, void *member,
                       struct pmc_error *error);

/* Refuses a value that is not `wanted`, such as "a list". Returns NULL. */
json_t *pmc_field_mismatch(json_t *value, const char *wanted, struct pmc_error *error);

bool pmc_name_check(const char *name, struct pmc_error *error);
/* The index of `word` among `choices`, in any letter case, or -1. */
int pmc_choice_find(const char *const *choices, const char *word, struct pmc_error *error);
