#include "tracer/collector/stacks/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEEPEST_SCOPE = 128
};

struct function {
    uint64_t start, size;
    const char *name;
};

struct frs_elf_module {
    Dwfl *session;
    Dwfl_Module *file; /* NULL if it cannot be read */
    /* By address. libdw's own search is linear, and libtorch has half a million symbols. */
    FRS_VEC(struct function) functions;
    /* Stacks share most of their frames: by address, the first of a run in `places`. */
    struct frs_map known;
    FRS_VEC(struct frs_source_location) locations; /* a line of -1 ends a run */
};

/* By build id alone: libdw's standard search would ask a debuginfod server. */
static const Dwfl_Callbacks callbacks = {
    .find_debuginfo = dwfl_build_id_find_debuginfo,
    .section_address = dwfl_offline_section_address,
};

const char *frs_symbols_keep(struct frs_symbols *symbols, const char *text)
{
    int64_t word = text && *text ? frs_dictionary_add(&symbols->texts, text, strlen(text)) : -1;
    return word >= 0 ? symbols->texts.words.items[word].bytes : NULL;
}

/* A symbol may end in its version: "memcpy@@GLIBC_2.14". */
static const char *keep_demangled(struct frs_symbols *symbols, const char *symbol)
{
    char *name = symbol ? strndup(symbol, strcspn(symbol, "@")) : NULL;
    char *plain = name ? cplus_demangle_v3(name, DMGL_ANSI) : NULL;
    const char *kept = frs_symbols_keep(symbols, plain ? plain : name);
    free(plain);
    free(name);
    return kept;
}

static int compare_functions(const void *left, const void *right)
{
    return FRS_COMPARE(((const struct function *)left)->start,
                       ((const struct function *)right)->start);
}

static int compare_address(const void *key, const void *item)
{
    const struct function *function = item;
    uint64_t address = *(const uint64_t *)key;
    return address < function->start ? -1 : address - function->start >= function->size;
}

static void index_functions(struct frs_elf_module *module)
{
    int count = dwfl_module_getsymtab(module->file);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(module->file, i, &symbol, &start, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0 &&
            frs_vec_push(&module->functions, (struct function){start, symbol.st_size, name}) != 0)
            break;
    }
    frs_vec_sort(&module->functions, compare_functions);
}

/* The path came from a ring, so it may name a pipe or a device. */
static void open_file(struct frs_elf_module *module, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    module->session = dwfl_begin(&callbacks);
    if (module->session) {
        module->file = dwfl_report_elf(module->session, path, path, fd, 0, true);
        dwfl_report_end(module->session, NULL, NULL);
    }
    if (module->file)
        index_functions(module);
    else
        close(fd);
}

static struct frs_elf_module *module_at(struct frs_symbols *symbols, const char *path)
{
    if (frs_vec_reserve(&symbols->modules, symbols->modules.count + 1) != 0)
        return NULL;
    int64_t number = frs_dictionary_add(&symbols->paths, path, strlen(path));
    if (number < 0)
        return NULL;
    if ((size_t)number == symbols->modules.count) {
        struct frs_elf_module *module = calloc(1, sizeof *module);
        symbols->modules.items[symbols->modules.count++] = module;
        if (module)
            open_file(module, path);
    }
    return symbols->modules.items[number];
}

/* Clang writes no index of address ranges, so each unit may have to be asked. */
static Dwarf_Die *unit_at(Dwfl_Module *file, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(file, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(file, unit, bias));) {
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    }
    return unit;
}

static Dwarf_Word number_in(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return number;
}

static const char *text_in(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* A source file may be named from the folder where the compiler ran. */
static const char *keep_source(struct frs_symbols *symbols, Dwarf_Die *unit, const char *file)
{
    char path[PATH_MAX];
    const char *folder = text_in(unit, DW_AT_comp_dir);
    bool is_joined = file && file[0] != '/' && folder && folder[0] == '/' &&
                     snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_MAX;
    return frs_symbols_keep(symbols, is_joined ? path : file);
}

static struct frs_source_location caller_of(struct frs_symbols *symbols, Dwarf_Die *unit,
                                            Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    size_t count;
    dwarf_getsrcfiles(unit, &files, &count);
    const char *file = dwarf_filesrc(files, number_in(inlined, DW_AT_call_file), NULL, NULL);
    return (struct frs_source_location){.file = keep_source(symbols, unit, file),
                                        .line =
                                            (int)(number_in(inlined, DW_AT_call_line) & INT32_MAX)};
}

/* The function or block within `scope` that holds an address. */
static bool find_inner(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *inner)
{
    Dwarf_Die child;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &child) != 0)
        return false;
    do {
        if (dwarf_haspc(&child, address) > 0) {
            *inner = child;
            return true;
        }
        if (dwarf_tag(&child) == DW_TAG_namespace && find_inner(&child, address, depth + 1, inner))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/*
 * Fills in files and lines, and the names of inlined functions. Returns how many places. libdw's
 * dwarf_getscopes() fails, and leaks, on code that was inlined at link time.
 */
static int read_lines(struct frs_symbols *symbols, Dwarf_Die *unit, uint64_t address,
                      struct frs_source_location *locations)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    locations->file = keep_source(symbols, unit, dwarf_linesrc(line, NULL, NULL));
    dwarf_lineno(line, &locations->line);
    locations->line = FRS_MAX(locations->line, 0);

    Dwarf_Die scopes[DEEPEST_SCOPE] = {*unit};
    int depth = 0;
    while (depth + 1 < DEEPEST_SCOPE && find_inner(&scopes[depth], address, 0, &scopes[depth + 1]))
        depth++;
    int count = 1;
    for (; depth > 0 && count < FRS_MOST_INLINED; depth--) {
        Dwarf_Die *scope = &scopes[depth];
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
            continue;
        const char *name = text_in(scope, DW_AT_linkage_name);
        locations[count - 1].function =
            keep_demangled(symbols, name ? name : text_in(scope, DW_AT_name));
        locations[count++] = caller_of(symbols, unit, scope);
    }
    return count;
}

static int look_up(struct frs_symbols *symbols, struct frs_elf_module *module, uint64_t address,
                   struct frs_source_location *locations)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(module->file, address, &bias);
    int count = unit ? read_lines(symbols, unit, address - bias, locations) : 1;
    const struct function *function =
        module->functions.count == 0
            ? NULL
            : bsearch(&address, module->functions.items, module->functions.count, sizeof *function,
                      compare_address);
    locations[count - 1].function = function ? keep_demangled(symbols, function->name) : NULL;
    return count;
}

static void remember(struct frs_elf_module *module, uint64_t address,
                     const struct frs_source_location *locations, int count)
{
    size_t first = module->locations.count;
    if (frs_vec_reserve(&module->locations, first + count + 1) != 0 ||
        frs_map_put(&module->known, address, first) != 0)
        return;
    memcpy(module->locations.items + first, locations, count * sizeof *locations);
    module->locations.items[first + count].line = -1;
    module->locations.count += count + 1;
}

int frs_symbols_find(struct frs_symbols *symbols, const char *path, uint64_t address,
                     struct frs_source_location locations[FRS_MOST_INLINED])
{
    locations[0] = (struct frs_source_location){0};
    struct frs_elf_module *module = module_at(symbols, path);
    if (!module || !module->file)
        return 1;

    int count = 0;
    int64_t first = frs_map_get(&module->known, address, -1);
    if (first >= 0) {
        for (; module->locations.items[first + count].line >= 0; count++)
            locations[count] = module->locations.items[first + count];
    } else {
        /* A return address may already belong to the next line, or the next function. */
        count = look_up(symbols, module, address - 1, locations);
        remember(module, address, locations, count);
    }
    return count;
}

void frs_symbols_free(struct frs_symbols *symbols)
{
    frs_vec_each(slot, &symbols->modules) {
        struct frs_elf_module *module = *slot;
        if (!module)
            continue;
        dwfl_end(module->session);
        frs_vec_free(&module->functions);
        frs_map_free(&module->known);
        frs_vec_free(&module->locations);
        free(module);
    }
    frs_vec_free(&symbols->modules);
    frs_dictionary_free(&symbols->paths);
    frs_dictionary_free(&symbols->texts);
}
