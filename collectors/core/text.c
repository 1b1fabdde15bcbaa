#include "pmc/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t count_digits(uint64_t number)
{
    size_t digits = 1;

    for (uint64_t bound = 10; digits < 20 && number >= bound; bound *= 10)
        digits++;
    return digits;
}

/* Two digits at a time, since every series has a number and each division waits for the last. */
char *pmc_put_decimal(char *out, uint64_t number)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    char *end = out + count_digits(number), *at = end;

    for (; number >= 10; number /= 100) {
        at -= 2;
        memcpy(at, &pairs[2 * (number % 100)], 2);
    }
    if (at > out)
        *out = (char)('0' + number);
    return end;
}

const char *pmc_decimal(char out[PMC_DECIMAL_SIZE], uint64_t number)
{
    *pmc_put_decimal(out, number) = '\0';
    return out;
}

bool pmc_parse_u64(const char *text, uint64_t *number)
{
    bool hex = strncasecmp(text, "0x", 2) == 0;
    const char *digits = hex ? text + 2 : text;

    /* strtoull alone would take spaces and a minus sign. */
    size_t length = strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789");
    if (length == 0 || digits[length] != '\0')
        return false;
    errno = 0;
    *number = strtoull(digits, NULL, hex ? 16 : 10);
    return errno == 0;
}

/* How many bytes at `at` may be copied as they are; 0 if the first needs an escape. */
static size_t plain_length(const char *at)
{
    unsigned char lead = *at;
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2; /* if it leads a UTF-8 sequence */
    json_t *probe;

    /* Text that already looks like one of our escapes must not come out the same as one. */
    if (lead == '\\' && at[1] == 'x') {
        bool is_high_byte = at[2] && strchr("89abcdef", at[2]);
        bool is_backslash = strncmp(at + 2, "5c", 2) == 0;

        return is_high_byte || is_backslash ? 0 : 1;
    }
    if (lead < 0x80)
        return 1;
    probe = json_stringn(at, strnlen(at, length)); /* jansson refuses what is not UTF-8 */
    json_decref(probe);
    return probe ? length : 0;
}

char *pmc_text_clean(const char *bytes)
{
    char *clean = malloc(4 * strlen(bytes) + 1), *out = clean;

    if (!clean)
        return NULL;
    while (*bytes) {
        size_t length = plain_length(bytes);

        if (length == 0)
            out += sprintf(out, "\\x%02x", (unsigned char)*bytes++);
        out = mempcpy(out, bytes, length);
        bytes += length;
    }
    *out = '\0';
    return clean;
}

json_t *pmc_json_text(const char *bytes)
{
    char *clean = pmc_text_clean(bytes);
    json_t *text = json_string(clean);

    free(clean);
    return text;
}

json_t *pmc_json_count(uint64_t count)
{
    return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}
