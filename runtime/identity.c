/* Devices and streams as plain values: parsing, printing, comparing and packing them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/map.h"
#include "runtime/call.h"

static const char *const type_names[] = {
    [FRS_DEVICE_CPU] = "cpu", [FRS_DEVICE_CUDA] = "cuda",     [FRS_DEVICE_HIP] = "hip",
    [FRS_DEVICE_XPU] = "xpu", [FRS_DEVICE_MPS] = "mps",       [FRS_DEVICE_META] = "meta",
    [FRS_DEVICE_XLA] = "xla", [FRS_DEVICE_VULKAN] = "vulkan", [FRS_DEVICE_OPENCL] = "opencl",
    [FRS_DEVICE_HPU] = "hpu", [FRS_DEVICE_IPU] = "ipu",       [FRS_DEVICE_MTIA] = "mtia",
};

/* -1 unless it is digits alone, with no leading zero. */
static int32_t parse_index(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 9 || text[digits] || (text[0] == '0' && digits > 1))
        return -1;
    return (int32_t)strtol(text, NULL, 10);
}

static int parse(const char *text, struct frs_device *device)
{
    size_t length = strcspn(text, ":");
    size_t type = 0;
    while (type < FRS_COUNT(type_names) &&
           (strlen(type_names[type]) != length || memcmp(type_names[type], text, length) != 0))
        type++;
    if (type == FRS_COUNT(type_names))
        return frs_fail(-EINVAL, "\"%s\" is not a device: try cpu, cuda or cuda:N", text);

    int32_t index = text[length] ? parse_index(text + length + 1) : FRS_CURRENT_DEVICE;
    if (text[length] && index < 0)
        return frs_fail(-EINVAL, "\"%s\" is not a device: its index must be 0, 1, 2...", text);
    if (type == FRS_DEVICE_CPU && index > 0)
        return frs_fail(-EINVAL, "\"%s\" is not a device: there is one cpu", text);
    *device = (struct frs_device){type, index};
    return 0;
}

int frs_device_parse(const char *text, struct frs_device *device)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_needs(&call, text) && frs_call_needs(&call, device))
        call.status = parse(text, device);
    return frs_call_end(&call);
}

char *frs_device_print(struct frs_device device, char text[FRS_PRINT_BYTES])
{
    bool is_known = (size_t)device.type < FRS_COUNT(type_names);
    const char *name = is_known ? type_names[device.type] : "unknown";
    if (device.index == FRS_CURRENT_DEVICE)
        snprintf(text, FRS_PRINT_BYTES, "%s", name);
    else
        snprintf(text, FRS_PRINT_BYTES, "%s:%" PRId32, name, device.index);
    return text;
}

bool frs_device_equal(struct frs_device a, struct frs_device b)
{
    return a.type == b.type && a.index == b.index;
}

uint64_t frs_device_hash(struct frs_device device)
{
    /* Through uint32_t, or the sign of index -1 would cover the type. */
    return frs_hash_mix(1, (uint64_t)device.type << 32 | (uint32_t)device.index);
}

bool frs_stream_equal(struct frs_stream a, struct frs_stream b)
{
    return frs_device_equal(a.device, b.device) && a.id == b.id;
}

uint64_t frs_stream_hash(struct frs_stream stream)
{
    return frs_hash_mix(frs_device_hash(stream.device), stream.id);
}

char *frs_stream_print(struct frs_stream stream, char text[FRS_PRINT_BYTES])
{
    char device[FRS_PRINT_BYTES];
    snprintf(text, FRS_PRINT_BYTES, "stream %" PRIu64 " on %.24s", stream.id,
             frs_device_print(stream.device, device));
    return text;
}

void frs_stream_pack(struct frs_stream stream, int64_t packed[3])
{
    packed[0] = (int64_t)stream.id;
    packed[1] = stream.device.index;
    packed[2] = stream.device.type;
}

int frs_stream_unpack(const int64_t packed[3], enum frs_device_type type, struct frs_stream *stream)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_needs(&call, packed) && frs_call_needs(&call, stream) &&
        frs_call_check(&call, packed[2] == type, "the stream is of another type of device") &&
        frs_call_check(&call, packed[1] == (int32_t)packed[1],
                       "the device index is out of range")) {
        struct frs_stream unpacked = {{type, (int32_t)packed[1]}, (uint64_t)packed[0]};
        if (frs_call_hold_stream(&call, unpacked))
            *stream = unpacked;
    }
    return frs_call_end(&call);
}
