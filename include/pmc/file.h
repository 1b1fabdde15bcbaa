/* Small files, read whole. Any thread may call. */
#pragma once

#include <stdarg.h>

#include "pmc/error.h"

/*
 * Reads a sysfs or procfs attribute at a formatted path, less its trailing white space; what does
 * not fit is cut off. On failure errno says why.
 */
bool pmc_read_text(char *out, size_t size, const char *format, ...) PMC_PRINTF(3, 4);
bool pmc_read_text_va(char *out, size_t size, const char *format, va_list arguments)
    PMC_PRINTF(3, 0);
/* The same for an attribute that holds one number; anything else in it is EINVAL. */
bool pmc_read_u64(uint64_t *number, const char *format, ...) PMC_PRINTF(2, 3);

/*
 * A user's file of at most `limit` bytes, terminated, for the caller to free. A missing one is
 * PMC_NOT_FOUND, and any other failure PMC_INVALID.
 */
char *pmc_file_load(const char *path, size_t limit, size_t *length, struct pmc_error *error);
/* The length of the UTF-8 byte-order mark that some editors put in front of a text, or 0. */
size_t pmc_byte_order_mark(const char *text);
/* A new path for `path` as written inside the file `anchor`, which may be NULL. */
char *pmc_path_beside(const char *anchor, const char *path);
