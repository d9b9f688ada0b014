/* Strings, paths and files for tests. */
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/map.h"
#include "common/vec.h"
#include "tests/support/test.h"

/* Reachable until the process ends, so that the leak checker passes over them. */
static FRS_VEC(void *) kept;
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

void *frs_test_keep(void *block)
{
    pthread_mutex_lock(&kept_lock);
    if (!block || frs_vec_push(&kept, block))
        abort();
    pthread_mutex_unlock(&kept_lock);
    return block;
}

char *frs_test_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text;
    int length = vasprintf(&text, format, args);
    va_end(args);
    return frs_test_keep(length < 0 ? NULL : text);
}

void frs_check_contains(const char *text, const char *part, const char *file, int line)
{
    ck_assert_msg(text && strstr(text, part), "%s:%d: no \"%s\" in:\n%.4000s", file, line, part,
                  text ? text : "(null)");
}

const char *frs_built(const char *name)
{
    /* Test programs lie under tests/ in the build folder, and in the bundle. */
    char *folder = frs_test_keep(realpath("/proc/self/exe", NULL));
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (strcmp(slash + 1, "tests") == 0)
            return frs_test_format("%s/%s", folder, name);
    }
    ck_abort_msg("this program is not under a tests/ folder");
}

const char *frs_source(const char *name)
{
    const char *path = frs_test_format("%s/%s", FRS_SOURCE_ROOT, name);
    if (access(path, F_OK))
        frs_test_skip("needs the source tree");
    return path;
}

const char *frs_real_trace(const char *name)
{
    const char *folder = getenv("FRESHET_TRACES");
    if (!folder || !*folder)
        frs_test_skip("FRESHET_TRACES is not set");
    const char *path = frs_test_format("%s/%s", folder, name);
    ck_assert_msg(access(path, R_OK) == 0, "%s is missing; is FRESHET_TRACES absolute?", path);
    return path;
}

bool frs_test_is_full(void)
{
    const char *setting = getenv("FRESHET_TEST_FULL");
    return setting && strcmp(setting, "1") == 0;
}

char *frs_read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "cannot read %s", path);
    char *bytes = NULL;
    size_t length = 0;
    FILE *copy = open_memstream(&bytes, &length);
    ck_assert_ptr_nonnull(copy);
    char block[1 << 16];
    for (size_t count; (count = fread(block, 1, sizeof block, file));)
        fwrite(block, 1, count, copy);
    fclose(file);
    ck_assert_int_eq(fclose(copy), 0);
    if (size)
        *size = length;
    return frs_test_keep(bytes);
}

void frs_write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot write %s", path);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
}

void frs_write_text(const char *path, const char *text)
{
    frs_write_file(path, text, strlen(text));
}

uint64_t frs_random(uint64_t *state, uint64_t bound)
{
    *state += UINT64_C(0xd1b54a32d192ed03);
    return frs_hash_mix(frs_hash_mix(*state, *state >> 29), 1) % bound;
}
