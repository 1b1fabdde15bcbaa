/* The status page, which is built into the program. */
#pragma once

/* A new copy that polls `metrics_path`, for the caller to free; NULL without memory. */
char *pmc_page_render(const char *metrics_path);
