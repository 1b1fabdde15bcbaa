#pragma once

extern const char pmc_version[];
extern const char pmc_revision[];
