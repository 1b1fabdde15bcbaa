#include "page.h"

#include <stdio.h>
#include <string.h>

#define PLACEHOLDER "@METRICS@"

extern const char pmc_status_page[];
__asm__(".pushsection .rodata\n"
        ".globl pmc_status_page\n"
        "pmc_status_page:\n"
        ".incbin \"exporter/page/status.html\"\n"
        ".byte 0\n"
        ".popsection");

char *pmc_page_render(const char *metrics_path)
{
    const char *place = strstr(pmc_status_page, PLACEHOLDER);
    char *page;
    int length = asprintf(&page, "%.*s%s%s", (int)(place - pmc_status_page), pmc_status_page,
                          metrics_path, place + strlen(PLACEHOLDER));

    return length < 0 ? NULL : page;
}
