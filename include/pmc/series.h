/*
 * How a collector hands over its numbers, knowing nothing of their syntax.
 *
 * A series is a family and up to two label sets, such as a CPU's and an event's. A collector makes
 * its label sets when it learns of a thing and keeps them, so that each is rendered once and a
 * steady scrape allocates nothing. What was not measured is simply not handed over. Families may
 * come in any order, but no series may come twice.
 */
#pragma once

#include "pmc/util.h"

enum pmc_family_type { PMC_COUNTER, PMC_GAUGE, PMC_UNTYPED, PMC_HISTOGRAM };

/* Define each once, as a constant: its address is its identity. */
struct pmc_family {
    const char *name; /* a counter's ends in _total */
    enum pmc_family_type type;
    const char *help; /* one line, with no quote or backslash */
};

/* A label set in one more syntax. */
struct pmc_rendering {
    struct pmc_rendering *next;
    int syntax;
    uint32_t length;
    char bytes[];
};

struct pmc_labels {
    const char **pairs; /* names and values in turn, then NULL */

    /*
     * The exposition's cache. The first syntax that is asked for goes in `room`, which saves a
     * scrape a cache miss. Any other, or one that does not fit there, comes from malloc.
     */
    struct pmc_rendering *renderings;
    int syntax; /* of what is in `room`; 0 at first */
    uint32_t length, room_size;
    _Alignas(char *) char room[];
};

/* pmc_labels_new("cpu", PMC_DECIMAL(cpu), "job_id", job). Values are copied, and hold any bytes. */
#define pmc_labels_new(...) pmc_labels_from(PMC_PAIRS(__VA_ARGS__))

struct pmc_labels *pmc_labels_from(const char *const *pairs);
void pmc_labels_free(struct pmc_labels *labels);

struct pmc_histogram {
    size_t buckets;
    const double *bounds;   /* each bucket's inclusive upper bound, rising */
    const uint64_t *counts; /* each bucket's own count, then the count above the last bound */
    double sum;
};

enum {
    PMC_NATIVE_SCHEMA = 3, /* each power of two is cut into 2^3 buckets, about 9% wide */
    PMC_NATIVE_LOWEST = -10,
    PMC_NATIVE_HIGHEST = 50,
    PMC_NATIVE_BUCKETS = (PMC_NATIVE_HIGHEST - PMC_NATIVE_LOWEST) << PMC_NATIVE_SCHEMA,
    PMC_NATIVE_SERIES = 13, /* what one comes to as a classic histogram, in the text formats */
};

/*
 * A histogram with exponential buckets from 2^PMC_NATIVE_LOWEST to 2^PMC_NATIVE_HIGHEST. It starts
 * zeroed and holds no pointer. Only the buckets in use are sent.
 */
struct pmc_native_histogram {
    double sum;
    uint64_t zeros; /* the values at or below the lowest bound */
    uint64_t counts[PMC_NATIVE_BUCKETS];
};

/* Counts a finite value that is not negative. One past the highest bound joins the last bucket. */
void pmc_native_histogram_add(struct pmc_native_histogram *histogram, double value);

/* One series among many that share their family and their outer labels. */
struct pmc_count {
    struct pmc_labels *inner;
    uint64_t count;
};

/* One scrape, for the loop's thread alone. Either label set may be NULL. */
struct pmc_scrape {
    int64_t deadline; /* on pmc_now's clock: wait for nothing beyond it */
    /* While set, these go on every series too: the `labels` of the object being collected. */
    struct pmc_labels *object_labels;
    /*
     * While not 0, the wall-clock time at which the counters and histograms that are handed over
     * stood at zero. Prometheus takes a later time for a reset, so it must last as long as the
     * totals do, across restarts too. Whoever sets it puts it back to 0.
     */
    int64_t created;

    void (*count)(struct pmc_scrape *scrape, const struct pmc_family *family,
                  struct pmc_labels *outer, struct pmc_labels *inner, uint64_t count);
    /* As `count` for each of them, and faster. */
    void (*counts)(struct pmc_scrape *scrape, const struct pmc_family *family,
                   struct pmc_labels *outer, const struct pmc_count *series, size_t length);
    /* Takes nanoseconds and shows them as seconds, exactly. */
    void (*seconds)(struct pmc_scrape *scrape, const struct pmc_family *family,
                    struct pmc_labels *outer, struct pmc_labels *inner, uint64_t nanoseconds);
    /* For fractions and negative numbers; slower than the two above. */
    void (*real)(struct pmc_scrape *scrape, const struct pmc_family *family,
                 struct pmc_labels *outer, struct pmc_labels *inner, double value);
    void (*histogram)(struct pmc_scrape *scrape, const struct pmc_family *family,
                      struct pmc_labels *labels, const struct pmc_histogram *histogram);
    void (*native_histogram)(struct pmc_scrape *scrape, const struct pmc_family *family,
                             struct pmc_labels *outer, struct pmc_labels *inner,
                             const struct pmc_native_histogram *histogram);
};
