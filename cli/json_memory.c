/* Jansson overlooks some of its failed allocations: it then drops a byte that it was reading, a key
 * that it was writing or an optional member, or crashes. A library may not replace an allocator
 * that the whole process shares, but the command can. Ending here is as safe as being killed. */
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"

static void *allocate_or_exit(size_t size) {
    void *memory = malloc(size);
    if (memory) return memory;
    fputs("tunefork: out of memory\n", stderr);
    _exit(EXIT_USAGE);
}

__attribute__((constructor)) static void guard_json_memory(void) {
    json_set_alloc_funcs(allocate_or_exit, free);
}
