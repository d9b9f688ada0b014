#include "runtime/emulator/driver/binary.h"

#include <elf.h>
#include <string.h>

#include "runtime/emulator/library.h"

enum {
    FAT_MAGIC = 0xba55ed50,
    WRAPPER_MAGIC = 0x466243b1,
    /* As cuobjdump --dump-elf names them. */
    EIFMT_SVAL = 4,
    EIATTR_KPARAM_INFO = 0x17,
    EIATTR_KPARAM_INFO_V2 = 0x45,
    KPARAM_SIZE_SHIFT = 18,
};

struct attribute {
    uint8_t format, kind;
    uint16_t size; /* of what follows, in the format SVAL; otherwise the value itself */
};

struct parameter_attribute {
    uint32_t index;
    uint16_t ordinal, offset;
    uint32_t flags;
};

struct fat_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct fat_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t compressed_size;
};

#define READ(type, name, address) \
    type name;                    \
    memcpy(&name, address, sizeof name)

static parameter_list read_attributes(const char *at, const char *end)
{
    parameter_list list = {0};
    while (at + sizeof(struct attribute) <= end) {
        READ(struct attribute, attribute, at);
        at += sizeof attribute;
        if (attribute.format != EIFMT_SVAL)
            continue;
        if (attribute.kind == EIATTR_KPARAM_INFO || attribute.kind == EIATTR_KPARAM_INFO_V2) {
            READ(struct parameter_attribute, info, at);
            while (list.count <= info.ordinal)
                must(frs_vec_push(&list, (struct ptx_parameter){0}));
            list.items[info.ordinal] = (struct ptx_parameter){
                info.offset, attribute.kind == EIATTR_KPARAM_INFO ? info.flags >> KPARAM_SIZE_SHIFT
                                                                  : (uint16_t)info.flags};
        }
        at += attribute.size;
    }
    return list;
}

static void read_cubin(const char *image, struct binary_parameters *out)
{
    static const char prefix[] = ".nv.info.";
    READ(Elf64_Ehdr, header, image);
    if (header.e_machine != EM_CUDA)
        return;
    READ(Elf64_Shdr, names, image + header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr));
    for (size_t i = 0; i < header.e_shnum; i++) {
        READ(Elf64_Shdr, section, image + header.e_shoff + i * sizeof(Elf64_Shdr));
        const char *name = image + names.sh_offset + section.sh_name;
        if (strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        name += strlen(prefix);
        int64_t number = frs_dictionary_add(&out->names, name, strlen(name));
        must(number < 0);
        const char *start = image + section.sh_offset;
        if ((size_t)number == out->lists.count)
            must(frs_vec_push(&out->lists, read_attributes(start, start + section.sh_size)));
    }
}

void binary_read_parameters(const char *image, struct binary_parameters *out)
{
    READ(uint32_t, magic, image);
    if (magic == WRAPPER_MAGIC) {
        READ(const char *, inner, image + sizeof(uint64_t));
        if (inner)
            binary_read_parameters(inner, out);
    } else if (magic == FAT_MAGIC) {
        READ(struct fat_header, header, image);
        const char *at = image + header.header_size;
        for (const char *end = at + header.size; at < end;) {
            READ(struct fat_entry, entry, at);
            if (!entry.compressed_size && memcmp(at + entry.header_size, ELFMAG, SELFMAG) == 0)
                read_cubin(at + entry.header_size, out);
            at += entry.header_size + entry.size;
        }
    } else if (memcmp(image, ELFMAG "\2", SELFMAG + 1) == 0) {
        read_cubin(image, out);
    }
}
