#include "protobuf.h"

#include <endian.h>

#include "pmc/duration.h"

/* A field's first byte is its number, from io.prometheus.client's metrics.proto, and its type. */
#define VARINT(number) ((number) << 3)
#define DOUBLE(number) ((number) << 3 | 1)
#define BYTES(number)  ((number) << 3 | 2)

/* clang-format off */
enum tag {
    FAMILY_NAME = BYTES(1), FAMILY_HELP = BYTES(2), FAMILY_TYPE = VARINT(3), FAMILY_METRIC = BYTES(4),
    METRIC_LABEL = BYTES(1), METRIC_GAUGE = BYTES(2), METRIC_COUNTER = BYTES(3),
    METRIC_UNTYPED = BYTES(5), METRIC_HISTOGRAM = BYTES(7),
    LABEL_NAME = BYTES(1), LABEL_VALUE = BYTES(2),
    SCALAR_VALUE = DOUBLE(1), COUNTER_CREATED = BYTES(3),
    TIMESTAMP_SECONDS = VARINT(1), TIMESTAMP_NANOS = VARINT(2),
    HISTOGRAM_COUNT = VARINT(1), HISTOGRAM_SUM = DOUBLE(2), HISTOGRAM_BUCKET = BYTES(3),
    HISTOGRAM_SCHEMA = VARINT(5), HISTOGRAM_ZERO_THRESHOLD = DOUBLE(6),
    HISTOGRAM_ZERO_COUNT = VARINT(7), HISTOGRAM_SPAN = BYTES(12), HISTOGRAM_DELTA = VARINT(13),
    HISTOGRAM_CREATED = BYTES(15),
    BUCKET_COUNT = VARINT(1), BUCKET_BOUND = DOUBLE(2),
    SPAN_OFFSET = VARINT(1), SPAN_LENGTH = VARINT(2),
};
/* clang-format on */

/* The most bytes that each can take: a series' own fields, and one bucket of either kind. */
enum { METRIC_MARGIN = 96, BUCKET_MARGIN = 24 };

static const struct {
    uint8_t number; /* as a MetricType */
    enum tag field;
} types[] = {
    [PMC_COUNTER] = {0, METRIC_COUNTER},
    [PMC_GAUGE] = {1, METRIC_GAUGE},
    [PMC_UNTYPED] = {3, METRIC_UNTYPED},
    [PMC_HISTOGRAM] = {4, METRIC_HISTOGRAM},
};

static char *put_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static char *put_unsigned(char *at, enum tag tag, uint64_t value)
{
    *at++ = (char)tag;
    return put_varint(at, value);
}

static char *put_signed(char *at, enum tag tag, int64_t value)
{
    return put_unsigned(at, tag, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

static char *put_double(char *at, enum tag tag, double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    bits = htole64(bits);
    *at++ = (char)tag;
    return mempcpy(at, &bits, sizeof bits);
}

static char *put_string(char *at, enum tag tag, const char *text)
{
    size_t length = strlen(text);

    return mempcpy(put_unsigned(at, tag, length), text, length);
}

/* Begins a nested message, in the hope that its length will fit in one byte. */
static char *open_message(char *at, enum tag tag)
{
    return put_unsigned(at, tag, 0);
}

/* Puts a length in the byte before `start`, and moves what follows if it needs more than that. */
static char *put_length_before(char *start, char *end, size_t length)
{
    char prefix[10];
    size_t size = put_varint(prefix, length) - prefix;

    memmove(start - 1 + size, start, end - start);
    memcpy(start - 1, prefix, size);
    return end - 1 + size;
}

static inline char *close_message(char *start, char *end)
{
    if (end - start >= 0x80)
        return put_length_before(start, end, end - start);
    start[-1] = (char)(end - start);
    return end;
}

static char *put_label(char *at, const char *name, const char *value)
{
    char *pair = open_message(at, METRIC_LABEL);

    at = put_string(pair, LABEL_NAME, name);
    at = put_string(at, LABEL_VALUE, value);
    return close_message(pair, at);
}

static void encode_time(struct pmc_encoded_time *encoded, int64_t time)
{
    char *at = put_unsigned(encoded->bytes, TIMESTAMP_SECONDS, time / PMC_SECOND);

    encoded->length = put_unsigned(at, TIMESTAMP_NANOS, time % PMC_SECOND) - encoded->bytes;
    encoded->time = time;
}

static inline char *put_created(char *at, enum tag tag, struct pmc_scrape *scrape)
{
    struct pmc_encoded_time *encoded = &((struct pmc_writer *)scrape)->created;

    if (encoded->time != scrape->created)
        encode_time(encoded, scrape->created);
    at = put_unsigned(at, tag, encoded->length);
    /* A copy of a fixed size needs no call, and the margin has room for it. */
    memcpy(at, encoded->bytes, sizeof encoded->bytes);
    return at + encoded->length;
}

static inline __attribute__((always_inline)) void add_real(struct pmc_scrape *scrape,
                                                           const struct pmc_family *family,
                                                           struct pmc_labels *outer,
                                                           struct pmc_labels *inner, double value)
{
    struct pmc_series series = pmc_series_open(scrape, family, outer, inner, METRIC_MARGIN);
    char *metric, *scalar, *at;

    if (!series.at)
        return;
    metric = open_message(series.at, FAMILY_METRIC);
    scalar = open_message(pmc_series_put_labels(&series, metric), types[family->type].field);
    at = put_double(scalar, SCALAR_VALUE, value);
    if (family->type == PMC_COUNTER && scrape->created)
        at = put_created(at, COUNTER_CREATED, scrape);
    pmc_series_close(&series, close_message(metric, close_message(scalar, at)));
}

static void add_count(struct pmc_scrape *scrape, const struct pmc_family *family,
                      struct pmc_labels *outer, struct pmc_labels *inner, uint64_t count)
{
    add_real(scrape, family, outer, inner, (double)count);
}

static void add_counts(struct pmc_scrape *scrape, const struct pmc_family *family,
                       struct pmc_labels *outer, const struct pmc_count *series, size_t length)
{
    for (size_t i = 0; i < length; i++)
        add_count(scrape, family, outer, series[i].inner, series[i].count);
}

static void add_seconds(struct pmc_scrape *scrape, const struct pmc_family *family,
                        struct pmc_labels *outer, struct pmc_labels *inner, uint64_t nanoseconds)
{
    add_real(scrape, family, outer, inner, (double)nanoseconds / PMC_SECOND);
}

/* The bucket for +Inf is left out: it is the count. */
static char *put_classic_buckets(char *at, const struct pmc_histogram *histogram)
{
    uint64_t count = 0;

    for (size_t i = 0; i < histogram->buckets; i++) {
        char *bucket = open_message(at, HISTOGRAM_BUCKET);

        count += histogram->counts[i];
        at = put_unsigned(bucket, BUCKET_COUNT, count);
        at = close_message(bucket, put_double(at, BUCKET_BOUND, histogram->bounds[i]));
    }
    at = put_unsigned(at, HISTOGRAM_COUNT, count + histogram->counts[histogram->buckets]);
    return put_double(at, HISTOGRAM_SUM, histogram->sum);
}

/* A span is a run of buckets in use. Each count is sent as its difference from the one before. */
static char *put_native_buckets(char *at, const struct pmc_native_histogram *native)
{
    /* Prometheus numbers buckets so that 0 is the one that ends at 1. Spans count from there. */
    int span_end = (-PMC_NATIVE_LOWEST << PMC_NATIVE_SCHEMA) - 1;
    uint64_t previous = 0;

    at = put_signed(at, HISTOGRAM_SCHEMA, PMC_NATIVE_SCHEMA);
    at = put_double(at, HISTOGRAM_ZERO_THRESHOLD, 1.0 / (1 << -PMC_NATIVE_LOWEST));
    at = put_unsigned(at, HISTOGRAM_ZERO_COUNT, native->zeros);
    for (int i = 0; i < PMC_NATIVE_BUCKETS; i++) {
        int first = i;
        char *span;

        for (; i < PMC_NATIVE_BUCKETS && native->counts[i]; i++) {
            at = put_signed(at, HISTOGRAM_DELTA, (int64_t)(native->counts[i] - previous));
            previous = native->counts[i];
        }
        if (i == first)
            continue;
        span = open_message(at, HISTOGRAM_SPAN);
        at = put_signed(span, SPAN_OFFSET, first - span_end);
        at = close_message(span, put_unsigned(at, SPAN_LENGTH, i - first));
        span_end = i;
    }
    return at;
}

static void put_histogram(struct pmc_scrape *scrape, const struct pmc_family *family,
                          struct pmc_labels *outer, struct pmc_labels *inner,
                          const struct pmc_histogram *classic,
                          const struct pmc_native_histogram *native)
{
    size_t buckets = classic->buckets + (native ? PMC_NATIVE_BUCKETS : 0);
    struct pmc_series series =
        pmc_series_open(scrape, family, outer, inner, METRIC_MARGIN + buckets * BUCKET_MARGIN);
    char *metric, *histogram, *at;

    if (!series.at)
        return;
    metric = open_message(series.at, FAMILY_METRIC);
    histogram = open_message(pmc_series_put_labels(&series, metric), METRIC_HISTOGRAM);
    at = put_classic_buckets(histogram, classic);
    /* Given a time, Prometheus 2 begins a native histogram with a float 0 that rate() refuses. */
    if (native)
        at = put_native_buckets(at, native);
    else if (scrape->created)
        at = put_created(at, HISTOGRAM_CREATED, scrape);
    pmc_series_close(&series, close_message(metric, close_message(histogram, at)));
}

static void add_histogram(struct pmc_scrape *scrape, const struct pmc_family *family,
                          struct pmc_labels *labels, const struct pmc_histogram *histogram)
{
    put_histogram(scrape, family, labels, NULL, histogram, NULL);
}

/* With the classic buckets too, for a server that does not store native histograms. */
static void add_native_histogram(struct pmc_scrape *scrape, const struct pmc_family *family,
                                 struct pmc_labels *outer, struct pmc_labels *inner,
                                 const struct pmc_native_histogram *native)
{
    uint64_t counts[PMC_CLASSIC_BUCKETS + 1];
    const struct pmc_histogram classic = pmc_classic_histogram(native, counts);

    put_histogram(scrape, family, outer, inner, &classic, native);
}

/* Each family is a message with its length in front, and its series are the rest of it. */
static char *put_head(char *at, const struct pmc_family_buffer *buffer)
{
    const struct pmc_family *family = buffer->family;
    char *start = at + 1;

    at = put_string(start, FAMILY_NAME, family->name);
    at = put_string(at, FAMILY_HELP, family->help);
    at = put_unsigned(at, FAMILY_TYPE, types[family->type].number);
    return put_length_before(start, at, at - start + buffer->length);
}

const struct pmc_encoder pmc_protobuf_encoder = {
    .content_type = "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; "
                    "encoding=delimited",
    .scrape = {.count = add_count,
               .counts = add_counts,
               .seconds = add_seconds,
               .real = add_real,
               .histogram = add_histogram,
               .native_histogram = add_native_histogram},
    .syntax = PMC_LABELS_PROTOBUF,
    .put_label = put_label,
    .put_head = put_head,
    .ending = "",
};
