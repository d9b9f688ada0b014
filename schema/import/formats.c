#include "schema/import/formats.h"

#include <fnmatch.h>

#include "schema/import/chrome/chrome.h"
#include "schema/import/chrome/json.h"
#include "schema/import/freshet/plain.h"
#include "schema/import/nsys/nsys.h"

/* The first whose test passes reads the file. */
static const struct format {
    const char *source; /* for meta */
    frs_input_test *test;
    frs_input_reader *read;
} formats[] = {
    {"kineto", frs_is_chrome, frs_read_chrome},
    {"freshet", frs_is_plain, frs_read_plain},
    {"nsys", frs_is_nsys, frs_read_nsys},
};

static int open_input(const char *path, struct frs_input *input)
{
    struct frs_source *source = &input->source;
    int err = frs_source_open(source, path);
    if (err)
        return err;
    if (!frs_source_begins_with(source, "SQLite format 3")) {
        source->at += frs_source_begins_with(source, "\xef\xbb\xbf") ? 3 : 0;
        source->at = frs_json_skip_space(source->at, source->end);
        return 0;
    }
    if (!gzdirect(source->file) || source->zstd || source->file_size <= 0)
        return frs_fail(-EMEDIUMTYPE,
                        "an SQLite file cannot be read compressed or from a pipe; unpack it first");
    return frs_select_open(path, &input->db);
}

static int refuse(const char *path, const struct frs_input *input)
{
    const struct frs_source *source = &input->source;
    if (input->db)
        return frs_fail(
            -EMEDIUMTYPE,
            "not a trace: it is an SQLite file, but not from Freshet or Nsight Systems");
    if (frs_source_begins_with(source, "NVIDIA Tegra Profiler Report") ||
        fnmatch("*.@(nsys-rep|qdrep)", path, FNM_EXTMATCH) == 0)
        return frs_fail(-EMEDIUMTYPE,
                        "only Nsight Systems reads its reports; run 'nsys export --type sqlite %s' "
                        "and import the .sqlite file",
                        path);
    if (source->at == source->end)
        return frs_fail(-EBADMSG, "%s", source->fault ? source->fault : "the file is empty");
    return frs_fail(-EMEDIUMTYPE,
                    "not a trace: it is neither Freshet's, PyTorch profiler JSON in UTF-8 nor "
                    "Nsight Systems SQLite");
}

static int read_input(const char *path, struct frs_input *input, const char *draft,
                      struct frs_import_options options)
{
    for (const struct format *format = formats; format < formats + FRS_COUNT(formats); format++) {
        if (!format->test(input))
            continue;
        struct frs_recording recording;
        frs_recording_begin(&recording, draft, format->source, options);
        if (!recording.err)
            format->read(&recording, input);
        return frs_recording_end(&recording);
    }
    return refuse(path, input);
}

int frs_convert(const char *path, const char *draft, struct frs_import_options options)
{
    struct frs_input input = {0};
    int err = open_input(path, &input);
    if (!err)
        err = read_input(path, &input, draft, options);
    sqlite3_close(input.db);
    frs_source_close(&input.source);
    if (err)
        frs_error_prefix("%s", path);
    return err;
}
