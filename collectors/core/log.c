#include "pmc/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "pmc/text.h"

const char *const pmc_log_levels[] = {"debug", "info", "warn", "error", NULL};

static atomic_int threshold = PMC_INFO;

/* The lines that are not yet written. While the reader keeps up, only the first page is touched. */
static struct {
    bool never_wait;
    atomic_size_t end;
    size_t start;
    uint64_t dropped;
    char text[1 << 20];
} backlog;
static pthread_mutex_t backlog_lock = PTHREAD_MUTEX_INITIALIZER;

/* At most PIPE_BUF bytes, which a pipe that has room takes whole and at once. */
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

static void format(struct log_line *line, enum pmc_log_level level, const char *message,
                   const char *const *pairs, const struct pmc_error *error)
{
    struct timespec now;
    struct tm date;

    clock_gettime(CLOCK_REALTIME, &now);
    line->length =
        strftime(line->text, sizeof line->text, "ts=%FT%T", gmtime_r(&now.tv_sec, &date));
    line->length += sprintf(line->text + line->length, ".%03ldZ", now.tv_nsec / 1000000);
    add(line, "level", pmc_log_levels[level]);
    if (message)
        add(line, "msg", message);
    for (; pairs[0]; pairs += 2)
        if (pairs[1])
            add(line, pairs[0], pairs[1]);
    if (error && error->field[0])
        add(line, "field", error->field);
    if (error)
        add(line, "detail", error->detail);
    if (error && error->hint[0])
        add(line, "hint", error->hint);
    line->text[line->length++] = '\n';
}

static bool has_room(int patience_ms)
{
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};

    return poll(&out, 1, patience_ms) == 1 && out.revents == POLLOUT;
}

/* Room for the longest line decides, so that no short one slips in among those that are dropped. */
static bool enqueue(const struct log_line *line)
{
    if (backlog.end - backlog.start > sizeof backlog.text - PIPE_BUF)
        return false;
    if (backlog.end + line->length > sizeof backlog.text) {
        backlog.end -= backlog.start;
        memmove(backlog.text, backlog.text + backlog.start, backlog.end);
        backlog.start = 0;
    }
    memcpy(backlog.text + backlog.end, line->text, line->length);
    backlog.end += line->length;
    return true;
}

static void flush(int patience_ms)
{
    while (backlog.start < backlog.end && has_room(patience_ms)) {
        const char *first = backlog.text + backlog.start;
        const char *last = memrchr(first, '\n', PMC_MIN(backlog.end - backlog.start, PIPE_BUF));
        ssize_t written = write(STDERR_FILENO, first, last + 1 - first);
        struct log_line notice;

        if (written <= 0)
            break;
        backlog.start += written;
        if (!backlog.dropped)
            continue;
        format(&notice, PMC_ERROR, "the log was not read, and lines were dropped",
               PMC_PAIRS("count", PMC_DECIMAL(backlog.dropped)), NULL);
        if (enqueue(&notice))
            backlog.dropped = 0;
    }
    if (backlog.start == backlog.end) {
        backlog.start = 0;
        backlog.end = 0;
    }
}

static void emit(enum pmc_log_level level, const char *message, const char *const *pairs,
                 const struct pmc_error *error)
{
    int number = errno;
    struct log_line line;

    format(&line, level, message, pairs, error);
    pthread_mutex_lock(&backlog_lock);
    if (!enqueue(&line))
        backlog.dropped++;
    flush(backlog.never_wait ? 0 : -1);
    pthread_mutex_unlock(&backlog_lock);
    errno = number;
}

void pmc_log_stop_blocking(void)
{
    /* A terminal may have room for less than a line. Its flags are the shell's, so open our own. */
    int fd = isatty(STDERR_FILENO)
                 ? open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                 : -1;

    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
    backlog.never_wait = true;
}

bool pmc_log_flush(int patience_ms)
{
    if (!backlog.end)
        return true;
    pthread_mutex_lock(&backlog_lock);
    flush(patience_ms);
    pthread_mutex_unlock(&backlog_lock);
    return !backlog.end;
}

bool pmc_log_is_writable(void)
{
    return pmc_log_flush(0) && has_room(0);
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
