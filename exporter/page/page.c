#include "page.h"

#include <stdio.h>
#include <string.h>

#define PLACEHOLDER "@METRICS@"

#define TEXT(text)    ".ascii \"" text "\"\n"
#define INCLUDE(file) ".incbin \"exporter/page/" file "\"\n"

/*
 * One document with one script, in which each file uses only those above it. core/ parses scrapes
 * and draws lists and charts, and views/ has a file for each part of the page.
 */
extern const char pmc_status_page[];
// clang-format off
__asm__(".pushsection .rodata\n"
        ".globl pmc_status_page\n"
        "pmc_status_page:\n"
        INCLUDE("head.html")
        TEXT("<style>")
        INCLUDE("status.css")
        TEXT("</style>")
        INCLUDE("status.html")
        TEXT("<script>'use strict';")
        INCLUDE("core/dom.js")
        INCLUDE("core/format.js")
        INCLUDE("core/request.js")
        INCLUDE("core/samples.js")
        INCLUDE("core/objects.js")
        INCLUDE("core/scrape.js")
        INCLUDE("core/overview.js")
        INCLUDE("core/list.js")
        INCLUDE("core/chart.js")
        INCLUDE("core/readout.js")
        INCLUDE("core/tile.js")
        INCLUDE("views/summary.js")
        INCLUDE("views/topdown.js")
        INCLUDE("views/groups.js")
        INCLUDE("views/cgroups.js")
        INCLUDE("views/slices.js")
        INCLUDE("views/nics.js")
        INCLUDE("views/registers.js")
        INCLUDE("views/armed.js")
        INCLUDE("views/command.js")
        INCLUDE("views/catalogue.js")
        INCLUDE("views/contact.js")
        INCLUDE("render.js")
        INCLUDE("poll.js")
        TEXT("</script>")
        ".byte 0\n"
        ".popsection");
// clang-format on

char *pmc_page_render(const char *metrics_path)
{
    const char *place = strstr(pmc_status_page, PLACEHOLDER);
    char *page;
    int length = asprintf(&page, "%.*s%s%s", (int)(place - pmc_status_page), pmc_status_page,
                          metrics_path, place + strlen(PLACEHOLDER));

    return length < 0 ? NULL : page;
}
