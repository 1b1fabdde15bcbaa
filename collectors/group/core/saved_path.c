#include "saved_path.h"

#include <stdlib.h>

#include "pmc/util.h"

json_t *pmc_path_save(const char *path)
{
    static const char hexadecimal[] = "0123456789abcdef";
    char digits[2 * PATH_MAX];
    size_t length = 0;

    for (; *path && length < sizeof digits; path++) {
        digits[length++] = hexadecimal[(unsigned char)*path >> 4];
        digits[length++] = hexadecimal[*path & 0xf];
    }
    return json_stringn_nocheck(digits, length);
}

void pmc_path_restore(json_t *saved, char path[PATH_MAX])
{
    size_t length = PMC_MIN(json_string_length(saved) / 2, PATH_MAX - 1);

    for (size_t i = 0; i < length; i++) {
        const char *digits = json_string_value(saved) + 2 * i;

        path[i] = (char)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    path[length] = '\0';
}
