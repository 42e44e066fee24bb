#include "build/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"

/* Entries spread over one folder for each first digit of their key, and each folder keeps to its
 * share of the limit, so trimming never has to list the whole cache. */
enum { FOLDERS = 16, DEFAULT_LIMIT_MIB = 1024, TRIMS_PER_SHARE = 16 };

static size_t share_bytes(void) {
    const char *chosen = getenv("TUNEFORK_CACHE_MIB");
    return ((chosen ? strtoul(chosen, NULL, 10) : DEFAULT_LIMIT_MIB) << 20) / FOLDERS;
}

static char *path_of(tfk_hash hash) {
    const tfk_hash_text key = tfk_hash_format(hash);
    char *cache = tfk_user_folder("XDG_CACHE_HOME", ".cache");
    char *path = cache ? tfk_format("%s/binaries/%c/%s", cache, key.text[0], key.text) : NULL;
    free(cache);
    return path;
}

/* An entry is the encoded binary, and then this. */
static tfk_hash checksum(tfk_hash key, const char *bytes, size_t size) {
    tfk_hash_add(&key, bytes, size);
    return key;
}

bool tfk_cache_read(tfk_hash key, tfk_binary *binary) {
    char *path = path_of(key);
    tfk_text entry = {0};
    bool whole =
        path && !tfk_file_read(path, share_bytes(), &entry, NULL) && entry.size >= sizeof key;
    if (whole) {
        size_t size = entry.size - sizeof key;
        const tfk_hash sum = checksum(key, entry.data, size);
        whole = memcmp(&sum, entry.data + size, sizeof sum) == 0 &&
                !tfk_decode(tfk_wire_binary, entry.data, size, binary, NULL);
    }
    if (whole) utimensat(AT_FDCWD, path, NULL, 0);
    tfk_text_clear(&entry);
    free(path);
    return whole;
}

typedef struct listed {
    char name[sizeof(tfk_hash_text)];
    time_t used;
    size_t size;
} listed;

static int newest_first(const void *left, const void *right) {
    const listed *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static void trim(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return;
    listed *entries = NULL;
    size_t count = 0, capacity = 0;
    for (struct dirent *found;
         (found = readdir(folder)) && TFK_RESERVE(entries, capacity, count + 1);) {
        struct stat about;
        if (fstatat(dirfd(folder), found->d_name, &about, 0) != 0 || !S_ISREG(about.st_mode))
            continue;
        entries[count] = (listed){.used = about.st_mtime, .size = (size_t)about.st_size};
        snprintf(entries[count++].name, sizeof entries->name, "%s", found->d_name);
    }
    if (count) qsort(entries, count, sizeof *entries, newest_first);
    for (size_t i = 0, kept = 0, share = share_bytes(); i < count; i++) {
        kept += entries[i].size;
        if (kept > share) unlinkat(dirfd(folder), entries[i].name, 0);
    }
    free(entries);
    closedir(folder);
}

static void write_entry(char *path, const tfk_text *entry, uint64_t lot) {
    char *last_slash = strrchr(path, '/');
    *last_slash = '\0';
    tfk_folder_create(path, NULL);
    /* By lot, in proportion to the bytes added, so that no count has to be shared. */
    if (lot % share_bytes() < entry->size * TRIMS_PER_SHARE) trim(path);
    *last_slash = '/';
    /* Written in place: the checksum exposes a torn entry, and a kill leaves no draft behind. */
    FILE *file = fopen(path, "wbe");
    if (!file) return;
    fwrite(entry->data, 1, entry->size, file);
    if (fclose(file) != 0) unlink(path);
}

void tfk_cache_write(tfk_hash key, const tfk_binary *binary) {
    tfk_text entry = {0};
    tfk_encode(tfk_wire_binary, binary, &entry);
    const tfk_hash sum = checksum(key, tfk_text_string(&entry), entry.size);
    tfk_text_add_bytes(&entry, &sum, sizeof sum);
    char *path = !entry.failed && entry.size <= share_bytes() ? path_of(key) : NULL;
    if (path) write_entry(path, &entry, sum.low);
    free(path);
    tfk_text_clear(&entry);
}

static tfk_hash member_key(tfk_hash key) {
    tfk_hash_add_text(&key, "member");
    return key;
}

/* A member's entry holds the key of the common part, and then its head. */
bool tfk_cache_read_member(tfk_hash key, tfk_binary *binary) {
    tfk_binary member = {0}, common = {0};
    bool whole = tfk_cache_read(member_key(key), &member) && member.code.size >= sizeof key &&
                 tfk_cache_read(*(tfk_hash *)memcpy(&key, member.code.data, sizeof key), &common);
    if (whole) {
        tfk_text_add_bytes(&binary->code, member.code.data + sizeof key,
                           member.code.size - sizeof key);
        tfk_text_add_bytes(&binary->code, common.code.data, common.code.size);
        whole = !binary->code.failed;
    }
    if (!whole) tfk_text_clear(&binary->code);
    tfk_release(tfk_wire_binary, &member);
    tfk_release(tfk_wire_binary, &common);
    return whole;
}

void tfk_cache_write_bundle(const tfk_hash *keys, size_t count, const tfk_bundle_code *code) {
    const tfk_hash common = tfk_hash_of(code->common.data, code->common.size);
    tfk_cache_write(common, &(tfk_binary){.code = code->common});
    for (size_t i = 0; i < count; i++) {
        tfk_binary member = {0};
        tfk_text_add_bytes(&member.code, &common, sizeof common);
        tfk_text_add_bytes(&member.code, code->heads[i].data, code->heads[i].size);
        member.code.failed |= code->heads[i].failed;
        tfk_cache_write(member_key(keys[i]), &member);
        tfk_text_clear(&member.code);
    }
}
