/* Uses NVIDIA's own NVTX headers. */
#include <errno.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>

#include <unistd.h>

#include "client.h"

static nvtxEventAttributes_t event_named(nvtxMessageType_t type, nvtxMessageValue_t message)
{
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = type,
                                   .message = message};
}

static void *end_elsewhere(void *interval)
{
    nvtxNameOsThreadW(gettid(), L"helper");
    nvtxRangeEnd(*(nvtxRangeId_t *)interval);
    nvtxMarkA("ended");
    return NULL;
}

/* Never starts CUDA. */
static void ranges(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t registered = event_named(
        NVTX_MESSAGE_TYPE_REGISTERED,
        (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringW(domain, L"registered")});
    nvtxEventAttributes_t plain =
        event_named(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = "a \"quoted\"\tname"});

    nvtxNameOsThreadA(gettid(), "main thread");
    nvtxRangePop();
    errno = EDOM;
    nvtxRangePushA("outer");
    expect(errno, EDOM, "errno");
    nvtxRangePushW(L"\u00e9\u4e16\U0001F600");
    nvtxRangePop();
    nvtxRangePushEx(&plain);
    /* Nothing is open in that domain. */
    nvtxDomainRangePop(domain);
    nvtxRangePop();
    nvtxDomainRangePushEx(domain, &registered);
    nvtxRangePop();
    nvtxMarkW(L"between");
    nvtxDomainRangePop(nvtxDomainCreateW(L"library"));
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &registered));

    nvtxRangeId_t interval = nvtxRangeStartA("request");
    on_new_thread(end_elsewhere, &interval);
    nvtxRangePushA("never closed");
}

/* The functions that ranges() leaves out. Each range is named after the one that made it. */
static void other_spellings(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event =
        event_named(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = L"MarkEx"});
    nvtxMarkEx(&event);
    event.message.unicode = L"RangeStartEx";
    nvtxRangeEnd(nvtxRangeStartEx(&event));
    nvtxRangeEnd(nvtxRangeStartW(L"RangeStartW"));
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "DomainMarkEx");
    nvtxDomainMarkEx(domain, &event);
}

/* Step N launches a kernel with a grid of N. */
static void steps(void)
{
    static const char *const names[] = {"step 1", "step 2", "step 3"};
    nvtxRangePushA("before CUDA");
    use_device(0);
    nvtxRangePop();
    CUstream streams[3];
    for (int i = 0; i < 3; i++)
        streams[i] = new_stream(CU_STREAM_NON_BLOCKING);
    nvtxResourceAttributes_t resource = {.version = NVTX_VERSION,
                                         .size = NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
                                         .identifierType = NVTX_RESOURCE_TYPE_CUDA_STREAM,
                                         .identifier.pValue = streams[2],
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = "by resource"};
    nvtxNameCuStreamA(streams[0], "by driver");
    nvtxNameCudaStreamW(streams[1], L"by runtime");
    nvtxDomainResourceCreate(NULL, &resource);
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA(names[i]);
        launch(i + 1, streams[i]);
        nvtxRangePop();
    }
    CU(cuCtxSynchronize, );
}

const struct scenario scenarios[] = {
    {"ranges", ranges}, {"other-spellings", other_spellings}, {"steps", steps}, {0}};
