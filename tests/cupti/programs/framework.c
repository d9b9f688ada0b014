/* Uses the mock of PyTorch that MOCK_TORCH names, which it loads privately, as Python would. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "mock_torch.h"

static const struct mock_torch *torch;
static CUcontext shared_context;
static CUfunction shared_kernel;

static void import_torch(void)
{
    void *library = dlopen(getenv("MOCK_TORCH"), RTLD_NOW | RTLD_LOCAL);
    expect(library != NULL, 1, "dlopen");
    torch = dlsym(library, "mock_torch");
}

static void start(void)
{
    import_torch();
    use_device(0);
    shared_context = context;
    shared_kernel = empty_kernel;
}

/* Launches nothing if the grid is 0. */
static void operate(const char *name, unsigned grid)
{
    struct mock_operator function = {.name = name};
    torch->begin(&function);
    if (grid) {
        CU(cuCtxSetCurrent, shared_context);
        empty_kernel = shared_kernel;
        launch(grid, NULL);
    }
    torch->end(&function);
}

static void eager(void)
{
    start();
    struct mock_operator linear = {.name = "aten::linear"}, work = {"nccl:all_reduce", true};
    nvtxRangePushA("step");
    torch->begin(&linear);
    operate("aten::t", 0);
    operate("aten::addmm", 1);
    launch(2, NULL);
    torch->end(&linear);
    torch->begin(&work);
    operate("aten::view", 0);
    launch(3, NULL);
    nvtxRangePop();
    CU(cuCtxSynchronize, );
}

static void imported_late(void)
{
    use_device(0);
    shared_context = context;
    shared_kernel = empty_kernel;
    import_torch();
    new_memory(64);
    operate("aten::fill_", 1);
    CU(cuCtxSynchronize, );
}

static void out_of_turn(void)
{
    start();
    struct mock_operator first = {.name = "first"}, second = {.name = "second"};
    torch->begin(&first);
    torch->begin(&second);
    launch(1, NULL);
    torch->end(&first);
    launch(2, NULL);
    torch->end(&second);
    torch->end(&second);
    launch(3, NULL);
    CU(cuCtxSynchronize, );
}

static void deep(void)
{
    static struct mock_operator functions[1000];
    start();
    for (int i = 0; i < 1000; i++) {
        functions[i].name = "recursive";
        torch->begin(&functions[i]);
        nvtxRangePushA(i % 8 ? "recursive, op_id = 1" : "other, op_id = 1");
        if (i % 8)
            nvtxRangePop();
    }
    launch(1, NULL);
    for (int i = 1000; i-- > 0;) {
        if (i % 8 == 0)
            nvtxRangePop();
        torch->end(&functions[i]);
    }
    operate("after", 2);
    CU(cuCtxSynchronize, );
}

/* PyTorch runs global callbacks before those of emit_nvtx(). */
static void emit(const char *name, const char *numbers, unsigned grid)
{
    struct mock_operator function = {.name = name};
    char text[200];
    snprintf(text, sizeof text, "%s%s", name, numbers);
    torch->begin(&function);
    nvtxRangePushA(text);
    if (grid)
        launch(grid, NULL);
    torch->end(&function);
    nvtxRangePop();
}

static void emitting(void)
{
    start();
    nvtxRangePushA("request, seq = 3");
    emit("aten::mm", ", seq = 4, op_id = 17", 1);
    emit("aten::view", ", op_id = 18", 0);
    emit("aten::relu", ", op_id = 19, sizes = [[2, 3]], input_op_ids = [(17,0)]", 2);
    nvtxRangePop();
    CU(cuCtxSynchronize, );

    /* A worker of a DataLoader. */
    pid_t worker = fork();
    if (worker == 0) {
        emit("aten::stack", ", op_id = 20", 0);
        _exit(0);
    }
    waitpid(worker, NULL, 0);
}

static void inner_pass(void)
{
    operate("InnerBackward0", 30);
}

static void first_pass(void)
{
    operate("FirstBackward0", 10);
    torch->backward(inner_pass);
    operate("FirstBackward0", 10);
    /* A callback at the end of the pass. */
    launch(11, NULL);
}

static void second_pass(void)
{
    operate("SecondBackward0", 20);
}

static void *train_second(void *unused)
{
    for (int i = 0; i < repeats; i++) {
        nvtxRangePushA("second");
        torch->backward(second_pass);
        nvtxRangePop();
    }
    return unused;
}

static void train_first(void)
{
    for (int i = 0; i < repeats; i++) {
        nvtxRangePushA("first");
        operate("aten::mm", 1);
        torch->backward(first_pass);
        nvtxRangePop();
    }
}

static void one_trainer(void)
{
    start();
    train_first();
    CU(cuCtxSynchronize, );
}

/* Two threads share the autograd thread, and neither is ever silent for long. */
static void two_trainers(void)
{
    pthread_t other;
    start();
    expect(pthread_create(&other, NULL, train_second, NULL), 0, "pthread_create");
    train_first();
    pthread_join(other, NULL);
    CU(cuCtxSynchronize, );
}

static void captured(void)
{
    start();
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    struct mock_operator functions[] = {{.name = "aten::mm"}, {.name = "aten::relu"}};
    CUgraph graph;
    CUgraphExec executable;
    nvtxRangePushA("capture");
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (unsigned i = 0; i < 2; i++) {
        torch->begin(&functions[i]);
        launch(i + 1, stream);
        torch->end(&functions[i]);
    }
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiate, &executable, graph, 0);
    CU(cuGraphDestroy, graph);
    nvtxRangePop();
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA("step");
        CU(cuGraphLaunch, executable, stream);
        nvtxRangePop();
    }
    CU(cuCtxSynchronize, );
}

const struct scenario scenarios[] = {{"eager", eager},
                                     {"imported-late", imported_late},
                                     {"out-of-turn", out_of_turn},
                                     {"deep", deep},
                                     {"emitting", emitting},
                                     {"one-trainer", one_trainer},
                                     {"two-trainers", two_trainers},
                                     {"captured", captured},
                                     {0}};
