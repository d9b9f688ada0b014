#include "common/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

static int read_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = object->dlpi_adds;
    return 1;
}

uint64_t frs_count_loads(void)
{
    uint64_t loads = 0;
    dl_iterate_phdr(read_loads, &loads);
    return loads;
}

struct search {
    const char *part;
    size_t to_skip;
    char path[PATH_MAX];
};

static int match_path(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (!object->dlpi_name[0] || !strstr(object->dlpi_name, search->part) || search->to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

static bool is_anothers(const void *address)
{
    Dl_info theirs, ours;
    return address && dladdr(address, &theirs) && dladdr((const void *)is_anothers, &ours) &&
           theirs.dli_fbase != ours.dli_fbase;
}

/* A walk for each library, since dlopen() within one would take the loader's locks out of order. */
void *frs_library_with(const char *symbol, const char *part)
{
    for (size_t tried = 0;; tried++) {
        struct search search = {.part = part, .to_skip = tried};
        if (!dl_iterate_phdr(match_path, &search))
            return NULL;
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (library && is_anothers(dlsym(library, symbol)))
            return library;
        if (library)
            dlclose(library);
        dlerror();
    }
}

void *frs_library_symbol(const char *symbol, const char *part)
{
    void *library = frs_library_with(symbol, part);
    return library ? dlsym(library, symbol) : NULL;
}

struct place {
    uintptr_t address;
    const char *part;
};

static int match_place(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct place *place = context;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        if (header->p_type == PT_LOAD &&
            place->address - object->dlpi_addr - header->p_vaddr < header->p_memsz)
            return strstr(object->dlpi_name, place->part) ? 1 : -1;
    }
    return 0;
}

bool frs_address_is_in(const void *address, const char *part)
{
    return dl_iterate_phdr(match_place, &(struct place){(uintptr_t)address, part}) == 1;
}
