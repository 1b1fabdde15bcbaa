/* Many nodes' names in a few characters, as --hosts takes them: "node[001-003,007],login1". */
#pragma once

#include <jansson.h>

/* A new string for a list of names, or NULL. */
json_t *pmc_node_range(const json_t *names);
