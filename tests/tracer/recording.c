#include "tests/tracer/recording.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "tests/emulator/driver.h"

const char *choose_device(int index)
{
    if (index % 2 == 0)
        return "cpu";
    frs_use_emulator();
    return "cuda:0";
}

long scaled(long usual, long full)
{
    return frs_test_is_full() ? full : usual;
}

void await_file(const char *path)
{
    while (access(path, F_OK))
        frs_sleep_ns(FRS_NS_PER_MS);
}

void await_query(const char *trace, const char *sql, const char *wanted)
{
    /* Until its first commit, the file is no trace. */
    while (FRESHET("query", trace, "SELECT 1").status || strcmp(frs_query(trace, sql), wanted) != 0)
        frs_sleep_ns(50 * FRS_NS_PER_MS);
}

void await_finished(const char *trace)
{
    const char *log = frs_test_format("%s-wal", trace);
    while (access(log, F_OK) == 0)
        frs_sleep_ns(FRS_NS_PER_MS);
}

void await_calls(const struct subject_progress *progress, long calls)
{
    while (progress->calls <= calls)
        frs_sleep_ns(100 * FRS_NS_PER_US);
}

struct subject_progress *share_progress(void)
{
    struct subject_progress empty = {0};
    frs_write_file("progress", &empty, sizeof empty);
    int fd = open("progress", O_RDWR | O_CLOEXEC);
    void *progress = mmap(NULL, sizeof empty, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ck_assert_ptr_ne(progress, MAP_FAILED);
    close(fd);
    return progress;
}
