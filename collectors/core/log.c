#include "pmc/log.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *const pmc_log_levels[] = {"debug", "info", "warn", "error", NULL};

static atomic_int threshold = PMC_INFO;

/* One write of at most PIPE_BUF bytes, so that lines from several threads never mix. */
struct log_line {
    char text[PIPE_BUF];
    size_t length;
};

void pmc_log_set_level(enum pmc_log_level level)
{
    threshold = level;
}

enum pmc_log_level pmc_log_get_level(void)
{
    return threshold;
}

static bool needs_quotes(const char *value)
{
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        if (*at <= ' ' || *at >= 0x7f || strchr("\"=\\", *at))
            return true;
    return !value[0];
}

static void add(struct log_line *line, const char *key, const char *value)
{
    /* The margin holds one escape, the closing quote and the newline. */
    char *at = line->text + line->length, *end = line->text + sizeof line->text - 16;
    bool quoted = needs_quotes(value);

    if (at + strlen(key) >= end)
        return;
    at += sprintf(at, " %s=%s", key, quoted ? "\"" : "");
    for (const unsigned char *byte = (const unsigned char *)value; *byte && at < end; byte++) {
        if (*byte < ' ' || *byte >= 0x7f)
            at += sprintf(at, "\\x%02x", *byte);
        else
            at += sprintf(at, "%s%c", *byte == '"' || *byte == '\\' ? "\\" : "", *byte);
    }
    if (quoted)
        *at++ = '"';
    line->length = at - line->text;
}

static void emit(enum pmc_log_level level, const char *message, const char *const *pairs,
                 const struct pmc_error *error)
{
    int number = errno;
    struct timespec now;
    struct log_line line;
    struct tm date;

    clock_gettime(CLOCK_REALTIME, &now);
    line.length = strftime(line.text, sizeof line.text, "ts=%FT%T", gmtime_r(&now.tv_sec, &date));
    line.length += sprintf(line.text + line.length, ".%03ldZ", now.tv_nsec / 1000000);
    add(&line, "level", pmc_log_levels[level]);
    if (message)
        add(&line, "msg", message);
    for (; pairs[0]; pairs += 2)
        if (pairs[1])
            add(&line, pairs[0], pairs[1]);
    if (error && error->field[0])
        add(&line, "field", error->field);
    if (error)
        add(&line, "detail", error->detail);
    if (error && error->hint[0])
        add(&line, "hint", error->hint);
    line.text[line.length++] = '\n';
    (void)!write(STDERR_FILENO, line.text, line.length); /* nowhere to report a failure */
    errno = number;
}

void pmc_log_pairs(enum pmc_log_level level, const struct pmc_error *error,
                   const char *const *pairs)
{
    if (level >= pmc_log_get_level())
        emit(level, NULL, pairs, error);
}

void pmc_log_audit(const char *const *pairs)
{
    emit(PMC_INFO, "audit", pairs, NULL);
}
