#include "footprint.h"

#include <link.h>
#include <sys/mman.h>

#include "pmc/util.h"

/* They lie in each object's first segment. Being read-only, it comes back from the file if needed.
 */
static int shed(struct dl_phdr_info *object, PMC_UNUSED size_t size, PMC_UNUSED void *data)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_offset == 0 && segment->p_flags == PF_R)
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
            madvise((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz,
                    MADV_DONTNEED);
    return 0;
}

void pmc_shed_loader_pages(void)
{
    dl_iterate_phdr(shed, NULL);
}
