/* freshet doctor: checks each thing that tracing needs, and says what to do if it is amiss. */
#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "common/locate.h"
#include "common/outfile.h"
#include "config.h"
#include "schema/trace.h"
#include "tools/launch/program.h"

#if FRS_HAVE_CUDA
#include "common/cuda_driver.h"
#include "tracer/preload/cuda/find.h"
#endif

enum {
    TRIAL_BYTES = 4096
};

enum verdict {
    OK,
    ABSENT, /* and nothing that could run here needs it */
    PROBLEM,
};

/* What the trial program's trace holds. */
struct trial {
    bool has_run;
    int64_t memset_call_id;
    bool has_times;
    char problem[FRS_MESSAGE_BYTES];
};

struct examination {
    struct trial trial;
    struct frs_table_writer *writer;
    bool
        is_table; /* which has advice under its row, since a column of it would be off the screen */
    bool has_problem;
};

/* `advice` may be NULL. */
FRS_PRINTF(5)
static void report(struct examination *examination, const char *check, enum verdict verdict,
                   const char *advice, const char *format, ...)
{
    static const char *const words[] = {[OK] = "ok", [ABSENT] = "absent", [PROBLEM] = "problem"};
    char found[PATH_MAX + 256];
    va_list args;
    va_start(args, format);
    vsnprintf(found, sizeof found, format, args);
    va_end(args);
    frs_cell_text(examination->writer, check);
    frs_cell_text(examination->writer, words[verdict]);
    frs_cell_text(examination->writer, found);
    if (examination->is_table && advice) {
        frs_cell_text(examination->writer, NULL);
        frs_cell_text(examination->writer, "advice");
    }
    if (!examination->is_table || advice)
        frs_cell_text(examination->writer, advice);
    examination->has_problem |= verdict == PROBLEM;
}

#if FRS_HAVE_CUDA
/* A failure is no matter of tracing, but it is why the trace will lack the memset. */
static void try_memset(void)
{
    CUdevice device;
    CUcontext context;
    CUdeviceptr memory;
    if (frs_cuda_load() || FRS_CU(cuDeviceGet, &device, 0))
        return;
    if (FRS_CU(cuDevicePrimaryCtxRetain, &context, device) || FRS_CU(cuCtxSetCurrent, context) ||
        FRS_CU(cuMemAlloc, &memory, TRIAL_BYTES) ||
        FRS_CU(cuMemsetD8Async, memory, 0, TRIAL_BYTES, NULL) || FRS_CU(cuStreamSynchronize, NULL))
        frs_say("%s", frs_error_message());
}
#else
static void try_memset(void)
{
}
#endif

static int probe(void)
{
    frs_observer_attach_fn *attach =
        (frs_observer_attach_fn *)dlsym(RTLD_DEFAULT, FRS_OBSERVER_SYMBOL);
    const struct frs_observer *observer = attach ? attach() : NULL;
    if (!observer)
        return frs_fail(-ENOENT, attach ? "the tracer is loaded here, but has no collector"
                                        : "the tracer is not loaded here: LD_PRELOAD lacks it");
    observer->range_push("freshet doctor");
    observer->range_pop();
    try_memset();
    return FRS_EXIT_OK;
}

static int find_memset_call(const void *row, void *context)
{
    const struct frs_call_row *call = row;
    struct trial *trial = context;
    if (call->action == FRS_ACTION_MEMSET && call->result == FRS_RESULT_SUCCESS)
        trial->memset_call_id = call->id;
    return 0;
}

static int find_memset_times(const void *row, void *context)
{
    const struct frs_op_row *op = row;
    struct trial *trial = context;
    trial->has_times |= op->call_id == trial->memset_call_id && op->end_ns != FRS_NULL;
    return 0;
}

static int read_trial(struct frs_trace *trace, struct trial *trial)
{
    if (frs_trace_count(trace, FRS_TABLE_RANGES) != 1)
        return frs_fail(-EIO, "a trial program ran, but nothing of it was recorded");
    const struct frs_note_row *notes = frs_trace_rows(trace, FRS_TABLE_NOTES);
    for (size_t i = frs_trace_count(trace, FRS_TABLE_NOTES); i-- > 0;) {
        const char *message = frs_trace_text(trace, notes[i].message);
        if (notes[i].kind == FRS_NOTE_PROBLEM && message)
            snprintf(trial->problem, sizeof trial->problem, "%s", message);
    }
    int err = frs_trace_scan(trace, FRS_TABLE_CALLS, find_memset_call, trial);
    if (!err)
        err = frs_trace_scan(trace, FRS_TABLE_OPS, find_memset_times, trial);
    trial->has_run = !err;
    return err;
}

static int record_probe(const char *path, struct trial *trial)
{
    char self[PATH_MAX];
    int err = frs_locate("freshet", self);
    if (err)
        return err;
    struct frs_launch launch = {.argv = (char *const[]){self, "doctor", "--probe", NULL},
                                .output = path,
                                .overwrite = true};
    int status;
    struct frs_trace *trace;
    if ((err = frs_launch(&launch, &status)) || (err = frs_trace_open(path, &trace)))
        return err;
    err = read_trial(trace, trial);
    frs_trace_close(trace);
    return err;
}

static void check_tracer(struct examination *examination)
{
    char path[PATH_MAX];
    if (frs_locate(FRS_PRELOAD_FILE, path)) {
        report(examination, "preload", PROBLEM, "install Freshet again", "%s", frs_error_message());
        return;
    }
    report(examination, "preload", OK, NULL, "%s", path);

    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%s/freshet-doctor", frs_path_local_folder());
    int err = frs_make_draft(stem, path);
    if (!err) {
        err = record_probe(path, &examination->trial);
        unlink(path);
    }
    if (err)
        report(examination, "recording", PROBLEM,
               "it needs a writable $TMPDIR, memfd_create() and Unix sockets", "%s",
               frs_error_message());
    else
        report(examination, "recording", OK, NULL, "a trial program was traced");
}

static void check_folder(struct examination *examination)
{
    if (access(".", W_OK))
        report(examination, "folder", ABSENT, "give -o FILE", "the current one is not writable");
    else if (frs_path_is_on_network("."))
        report(examination, "folder", OK, "'freshet snapshot' brings a trace here up to date",
               "on a network file system: traces are spooled in %s", frs_path_local_folder());
    else
        report(examination, "folder", OK, NULL, "local: traces can be queried as they are written");
}

static void check_injection(struct examination *examination, const char *name)
{
    const char *other = frs_other_injection(name);
    if (other)
        report(examination, name, PROBLEM, "unset it: one tool at a time can be injected",
               "taken by %s", other);
    else
        report(examination, name, OK, NULL, "free for Freshet");
}

#if FRS_HAVE_CUDA
static void check_cupti(struct examination *examination, bool has_gpu)
{
    char path[PATH_MAX];
    void *library = frs_open_cupti(path);
    if (!library) {
        report(examination, "cupti", has_gpu ? PROBLEM : ABSENT,
               "pip install nvidia-cuda-cupti, or set FRESHET_CUPTI to a libcupti.so; a program "
               "that loads its own, as PyTorch does, needs neither",
               "%s", frs_error_message());
        return;
    }
    /* Some versions crash when called with no driver. */
    int (*get_version)(uint32_t *) = (int (*)(uint32_t *))dlsym(library, "cuptiGetVersion");
    uint32_t version;
    if (has_gpu && get_version && get_version(&version) == 0)
        report(examination, "cupti", OK, NULL, "%s, API version %u", path, version);
    else
        report(examination, "cupti", OK, NULL, "%s", path);
}

static void check_gpu_work(struct examination *examination)
{
    const struct trial *trial = &examination->trial;
    if (trial->has_times)
        report(examination, "gpu", OK, NULL, "a memset was traced, with its call and its times");
    else if (trial->problem[0])
        report(examination, "gpu", PROBLEM, NULL, "%s", trial->problem);
    else if (trial->memset_call_id)
        report(examination, "gpu", PROBLEM,
               "set FRESHET_CUPTI_API_RECORDS=1, or FRESHET_CUPTI to another libcupti",
               "a memset was traced, but CUPTI gave no times for its call");
    else
        report(examination, "gpu", PROBLEM,
               "see the error above, if any; or set FRESHET_CUPTI to another libcupti",
               "a trial program's memset failed, or was not seen");
}

static void check_cuda(struct examination *examination)
{
    int version = 0;
    int count = 0;
    char name[256] = "";
    CUdevice device;
    bool has_gpu = !frs_cuda_load() && !FRS_CU(cuDriverGetVersion, &version) &&
                   !FRS_CU(cuDeviceGetCount, &count) && !FRS_CU(cuDeviceGet, &device, 0) &&
                   !FRS_CU(cuDeviceGetName, name, sizeof name, device);
    if (has_gpu)
        report(examination, "driver", OK, NULL, "CUDA %d.%d; %d GPU%s, the first: %s",
               version / 1000, version % 1000 / 10, count, count == 1 ? "" : "s", name);
    else
        report(examination, "driver", ABSENT,
               "install NVIDIA's driver, or start the container with --gpus all; NVTX and "
               "libfreshet's cpu device are traced without it",
               "%s", frs_error_message());
    check_cupti(examination, has_gpu);
    if (has_gpu && examination->trial.has_run)
        check_gpu_work(examination);
}
#else
static void check_cuda(struct examination *examination)
{
    bool has_driver = dlopen("libcuda.so.1", RTLD_LAZY) != NULL;
    report(examination, "driver", has_driver ? PROBLEM : ABSENT,
           "to trace CUDA, build again with its headers: meson configure -Dcuda-path=FOLDER",
           "this Freshet was built without CUDA, and cannot use a driver or CUPTI");
}
#endif

static int run(const struct frs_args *args)
{
    static const char *const columns[] = {"check", "status", "found", "advice"};
    if (frs_args_has(args, "probe"))
        return probe();
    enum frs_format format;
    struct examination examination = {0};
    int err = frs_args_format(args, &format);
    examination.is_table = format == FRS_FORMAT_TABLE;
    size_t count = FRS_COUNT(columns) - examination.is_table;
    if (err || (err = frs_table_begin(stdout, format, columns, count, &examination.writer)))
        return err;
    check_tracer(&examination);
    check_folder(&examination);
    check_injection(&examination, FRS_CUDA_INJECTION);
    check_injection(&examination, FRS_NVTX_INJECTION);
    check_cuda(&examination);
    err = frs_table_end(examination.writer);
    return err ? err : examination.has_problem ? FRS_EXIT_FINDING : FRS_EXIT_OK;
}

const struct frs_command frs_command_doctor = {
    .name = "doctor",
    .summary = "Check that programs can be traced here",
    .description = "Exits 1 if it finds a problem. Having no GPU is not one.",
    .options =
        (const struct frs_option[]){
            FRS_OPTION_FORMAT,
            {"probe", 0, NULL, "stand in for a program: exit 0 if this process is being traced"},
            {0},
        },
    .run = run,
};
