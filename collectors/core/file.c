#include "pmc/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmc/text.h"

bool pmc_read_text(char *out, size_t size, const char *format, ...)
{
    va_list arguments;
    bool done;

    va_start(arguments, format);
    done = pmc_read_text_va(out, size, format, arguments);
    va_end(arguments);
    return done;
}

bool pmc_read_text_va(char *out, size_t size, const char *format, va_list arguments)
{
    char path[PATH_MAX];
    ssize_t length;
    int fd;

    out[0] = '\0';
    if (vsnprintf(path, sizeof path, format, arguments) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    length = read(fd, out, size - 1);
    close(fd);
    if (length < 0)
        return false;
    while (length > 0 && isspace((unsigned char)out[length - 1]))
        length--;
    out[length] = '\0';
    return true;
}

bool pmc_read_u64(uint64_t *number, const char *format, ...)
{
    va_list arguments;
    char text[64];
    bool done;

    va_start(arguments, format);
    done = pmc_read_text_va(text, sizeof text, format, arguments);
    va_end(arguments);
    if (done && !pmc_parse_u64(text, number)) {
        errno = EINVAL;
        return false;
    }
    return done;
}

char *pmc_file_load(const char *path, size_t limit, size_t *length, struct pmc_error *error)
{
    FILE *file = fopen(path, "re");
    /* Pages that are never touched cost nothing, and a pipe has no size to ask for. */
    char *text = file ? malloc(limit + 1) : NULL;

    *length = text ? fread(text, 1, limit + 1, file) : 0;
    if (!text || ferror(file)) {
        pmc_error_set(error, errno == ENOENT ? PMC_NOT_FOUND : PMC_INVALID,
                      "check the path and its permissions", "cannot read %s: %m", path);
    } else if (*length > limit) {
        pmc_error_set(error, PMC_INVALID, "check that it is the right file",
                      "%s is larger than the limit of %zu KiB", path, limit / 1024);
    } else {
        fclose(file);
        text[*length] = '\0';
        return text;
    }
    if (file)
        fclose(file);
    free(text);
    return NULL;
}

size_t pmc_byte_order_mark(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

char *pmc_path_beside(const char *anchor, const char *path)
{
    const char *slash = anchor && path[0] != '/' ? strrchr(anchor, '/') : NULL;
    char *joined;

    if (!slash)
        return strdup(path);
    return asprintf(&joined, "%.*s/%s", (int)(slash - anchor), anchor, path) < 0 ? NULL : joined;
}
