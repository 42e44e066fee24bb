/* Looks into the binaries of the CUDA back end. */
#ifndef TESTS_CUBIN_SUPPORT_H
#define TESTS_CUBIN_SUPPORT_H

#include "support.h"

#include <elf.h>

#include "base/hash.h"
#include "base/text.h"

/* The instructions of the binary's one entry, and the size of its shared memory. */
static inline tfk_hash machine_code(const tfk_text *binary) {
    const char *name = strchr(binary->data, '\0') + 1, *cubin = strchr(name, '\0') + 2;
    Elf64_Ehdr file;
    Elf64_Shdr names, section;
    memcpy(&file, cubin, sizeof file);
    memcpy(&names, cubin + file.e_shoff + file.e_shstrndx * sizeof names, sizeof names);
    tfk_hash hash = {0};
    uint64_t shared_bytes = 0;
    for (size_t i = 0; i < file.e_shnum; i++) {
        memcpy(&section, cubin + file.e_shoff + i * sizeof section, sizeof section);
        const char *own = cubin + names.sh_offset + section.sh_name;
        if (strncmp(own, ".text.", 6) == 0 && strcmp(own + 6, name) == 0)
            tfk_hash_add(&hash, cubin + section.sh_offset, section.sh_size);
        if (strncmp(own, ".nv.shared.", 11) == 0 && strcmp(own + 11, name) == 0)
            shared_bytes = section.sh_size;
    }
    REQUIRE(hash.low, "no code for %s", name);
    tfk_hash_add(&hash, &shared_bytes, sizeof shared_bytes);
    return hash;
}

#endif
