/* Memory that the process holds and will not use again. */
#pragma once

/* Lets go of the relocation tables that the dynamic loader read: a megabyte for libpfm4 alone. */
void pmc_shed_loader_pages(void);
