/* Keeps the targets to a folder of their own. Input can name any path, so the linker sends the
 * library's file calls through here (--wrap), and whatever lies outside does not exist. */
#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"

tfk_error fuzz_error;
static char sandbox[PATH_MAX];

bool fuzz_accepted(tfk_status status) {
    if (status == TFK_OK) return true;
    REQUIRE(status != TFK_NO_MEMORY && fuzz_error.status == status && *fuzz_error.message);
    return false;
}

static void remove_sandbox(void) {
    tfk_folder_remove(sandbox);
}

static void create_sandbox(void) {
    char pattern[PATH_MAX];
    const char *base = getenv("TMPDIR");
    snprintf(pattern, sizeof pattern, "%s/tunefork-fuzz-XXXXXX", base ? base : "/tmp");
    REQUIRE(mkdtemp(pattern) && realpath(pattern, sandbox));
    REQUIRE(setenv("TMPDIR", sandbox, 1) == 0 && atexit(remove_sandbox) == 0);
}

const char *fuzz_path(const char *name) {
    static char path[PATH_MAX];
    if (!*sandbox) create_sandbox();
    snprintf(path, sizeof path, "%s/%s", sandbox, name);
    return path;
}

void fuzz_write(const char *name, const void *bytes, size_t size) {
    FILE *file = fopen(fuzz_path(name), "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static bool is_outside(const char *path) {
    char real[PATH_MAX];
    return path && realpath(path, real) && strncmp(real, sandbox, strlen(sandbox)) != 0;
}

typedef int entry_filter(const struct dirent *);
typedef int entry_order(const struct dirent **, const struct dirent **);

bool __real_tfk_is_file(const char *path);
tfk_status __real_tfk_file_read(const char *path, size_t max_bytes, tfk_text *out, tfk_error *err);
int __real_scandir(const char *path, struct dirent ***out, entry_filter *filter,
                   entry_order *order);

bool __wrap_tfk_is_file(const char *path) {
    return !is_outside(path) && __real_tfk_is_file(path);
}

tfk_status __wrap_tfk_file_read(const char *path, size_t max_bytes, tfk_text *out, tfk_error *err) {
    return __real_tfk_file_read(is_outside(path) ? "" : path, max_bytes, out, err);
}

int __wrap_scandir(const char *path, struct dirent ***out, entry_filter *filter,
                   entry_order *order) {
    return __real_scandir(is_outside(path) ? "" : path, out, filter, order);
}
