#include "tests/import/samples.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "schema/rows.h"

char *frs_sample_json(const char *text)
{
    char *json = frs_test_format("%s", text);
    for (char *at = json; *at; at++) {
        if (*at == '\'')
            *at = '"';
    }
    return json;
}

char *frs_call_event(const char *name, int correlation, int start, int duration)
{
    return frs_test_format(
        frs_sample_json("{'ph':'X','cat':'cuda_runtime','name':'%s','pid':41,'tid':41,"
                        "'ts':%d,'dur':%d,'args':{'correlation':%d}},\n"),
        name, start, duration, correlation);
}

char *frs_op_event(const char *category, const char *name, int correlation, int stream, int start,
                   int duration)
{
    return frs_test_format(
        frs_sample_json("{'ph':'X','cat':'%s','name':'%s','pid':1,'tid':%d,'ts':%d,'dur':%d,"
                        "'args':{'device':1,'context':1,'stream':%d,'correlation':%d}},\n"),
        category, name, stream, start, duration, stream, correlation);
}

char *frs_sample_profile(int rank, int64_t base_unix_ns)
{
    static const char header[] =
        "{'schemaVersion':1,'cupti_version':28,'deviceProperties':[{'id':0,'name':'Unused'},"
        "{'id':1,'name':'Big GPU','numSms':108,'computeMajor':8}],\n'traceEvents':[\n";
    static const char events[] =
        "{'ph':'X','cat':'kernel','name':'gemm','pid':1,'tid':7,'ts':1060.001,'dur':39.999,'args':{"
        "'device':1,'context':1,'stream':7,'correlation':4,'grid':[8,4,2],'block':[128,1,1],"
        "'registers per thread':96,'shared memory':4096}},\n"
        "{'ph':'f','cat':'ac2g','name':'ac2g','id':4,'pid':1,'tid':7,'ts':1060.001,'bp':'e'},\n"
        "{'ph':'X','cat':'gpu_memcpy','name':'Memcpy HtoD (Pinned -> Device)','pid':1,'tid':20,"
        "'ts':1015,'dur':45,'args':{'device':1,'context':1,'stream':20,'correlation':1,'bytes':"
        "65536}},\n"
        "{'ph':'X','cat':'kernel','name':'ncclDevKernel_Generic','pid':1,'tid':24,'ts':1220,'dur':"
        "30,"
        "'args':{'device':1,'context':1,'stream':24,'correlation':6,'Collective name':'allreduce',"
        "'In msg nelems':1000,'Out msg nelems':1000,'dtype':'BFloat16','Group size':2,'Process "
        "Group Name':'0'}},\n"
        "{'ph':'X','cat':'cuda_sync','name':'Stream Wait Event','pid':1,'tid':7,'ts':1025,'dur':1,"
        "'args':{'wait_on_stream':20,'wait_on_cuda_event_record_corr_id':2,'wait_on_cuda_event_id':"
        "9,"
        "'stream':7,'correlation':3,'device':1,'context':1}},\n"
        "{'ph':'X','cat':'cuda_sync','name':'Context Sync','pid':1,'tid':-1,'ts':1216,'dur':1,"
        "'args':{'stream':4294967295,'correlation':7,'device':1,'context':1}},\n"
        "{'ph':'X','cat':'cpu_op','name':'aten::mm','pid':41,'tid':41,'ts':1029,'dur':8},\n"
        "{'ph':'X','cat':'user_annotation','name':'step','pid':41,'tid':41,'ts':1000.5,'dur':150},"
        "\n"
        "{'ph':'X','cat':'python_function','name':'train.py(3): "
        "main','pid':41,'tid':41,'ts':900,'dur':300},\n"
        "{'ph':'X','cat':'python_function','name':'a (b)/net.py(17): "
        "forward','pid':41,'tid':41,'ts':1028,'dur':10},\n"
        "{'ph':'X','cat':'python_function','name':'<built-in method mm of type object at "
        "0x7f00>','pid':41,'tid':41,'ts':1029,'dur':8},\n"
        "{'ph':'X','cat':'python_function','name':'idle.py(1): "
        "rest','pid':41,'tid':41,'ts':1160,'dur':5},\n"
        "{'ph':'X','cat':'overhead','name':'Lazy Function "
        "Loading','pid':-1,'tid':0,'ts':1031,'dur':2},\n"
        "{'ph':'i','cat':'cpu_instant_event','name':'[memory]','pid':41,'tid':41,'ts':1002},\n"
        "{'ph':'M','name':'thread_name','pid':41,'tid':41,'args':{'name':'main'}}\n";
    return frs_sample_json(frs_test_format(
        "%s%s%s%s%s%s%s%s%s%s],'distributedInfo':{'rank':%d},'baseTimeNanoseconds':%" PRId64 "}\n",
        header, frs_call_event("cudaDeviceSynchronize", 7, 1215, 40),
        frs_call_event("cudaMemcpyAsync", 1, 1010, 4),
        frs_call_event("cudaStreamWaitEvent", 3, 1020, 6),
        frs_call_event("cudaEventRecord", 2, 1020, 0),
        frs_call_event("cudaLaunchKernel", 4, 1030, 5),
        frs_call_event("cudaMemcpyAsync", 5, 1040, 75),
        frs_call_event("cuLaunchKernelEx", 6, 1205, 5),
        frs_op_event("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 5, 7, 1101, 10), events,
        rank, base_unix_ns));
}

void frs_write_zstd(const char *path, const char *text, size_t missing_bytes)
{
    size_t room = ZSTD_compressBound(strlen(text));
    char *packed = frs_test_keep(malloc(room));
    frs_write_file(path, packed,
                   ZSTD_compress(packed, room, text, strlen(text), 1) - missing_bytes);
}

const char *frs_sample_import(const char *text)
{
    static int count;
    const char *trace = frs_test_format("sample-%d.db", ++count);
    frs_write_text("sample.json", text);
    frs_assert_status(FRESHET("import", "sample.json", "-o", trace), 0);
    return trace;
}

char *frs_sample_dump(const char *trace)
{
    char *sql =
        "SELECT * FROM meta WHERE key IN ('origin_unix_ns', 'complete', 'source') ORDER BY key;";
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        sql = frs_test_format("%s SELECT * FROM %s ORDER BY 1, 2;", sql, frs_tables[table].name);
    struct frs_run run = FRESHET("query", "--format", "csv", trace, sql);
    frs_assert_status(run, 0);
    return run.out;
}
