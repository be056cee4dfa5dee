// A Level Zero library with one GPU, which runs SPIR-V on an OpenCL runtime.
//
// It is as strict as the specification lets a driver be. Commands need a barrier between them, a copy is put off
// until something must follow it, and nothing may be destroyed before the host has seen its commands end.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <level_zero/ze_api.h>
#include <stdbool.h>

#define BROKEN ZE_RESULT_ERROR_INVALID_ARGUMENT
#include "rules.h"

#define IS(structure, type) ((structure)->stype == ZE_STRUCTURE_TYPE_##type && !(structure)->pNext)
#define CL_INFO(what, into) clGetDeviceInfo(gpu.device, what, sizeof into, &into, NULL)

enum { COPY_GROUP, COMPUTE_GROUP };
enum { MEMORY_BYTES = 1 << 30, LARGEST_GROUP = 512, SUBGROUP = 16, LARGEST_KERNEL_GROUP = 256 };

static struct _ze_driver_handle_t { cl_platform_id platform; } driver;
static struct _ze_device_handle_t { cl_device_id device; } gpu;
static struct _ze_context_handle_t { cl_context context; } context;
static struct _ze_event_pool_handle_t { ze_event_pool_desc_t desc; } pool;
static struct _ze_event_handle_t { bool is_signalled; } event;
static struct _ze_command_list_handle_t {
    cl_command_queue queue;
    bool needs_barrier, is_busy;
    struct { void *to; const void *from; size_t size; } copy;
} list;
struct _ze_module_handle_t { cl_program program; int kernels; };
struct _ze_module_build_log_handle_t { char text[4096]; };
struct _ze_kernel_handle_t {
    ze_module_handle_t module;
    cl_kernel kernel;
    size_t group[3], offset[3];
};

ze_result_t zeInit(ze_init_flags_t flags) {
    REQUIRE(flags == 0 || flags == ZE_INIT_FLAG_GPU_ONLY);
    REQUIRE(clGetPlatformIDs(1, &driver.platform, NULL) == CL_SUCCESS);
    REQUIRE(clGetDeviceIDs(driver.platform, CL_DEVICE_TYPE_ALL, 1, &gpu.device, NULL) == CL_SUCCESS);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
    REQUIRE(driver.platform);
    if (drivers && *count) *drivers = &driver;
    *count = 1;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t own, uint32_t *count, ze_device_handle_t *devices) {
    REQUIRE(own == &driver);
    if (devices && *count) *devices = &gpu;
    *count = 1;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t device, ze_device_properties_t *about) {
    REQUIRE(device == &gpu && IS(about, DEVICE_PROPERTIES));
    *about = (ze_device_properties_t){
        about->stype, .type = ZE_DEVICE_TYPE_GPU, .maxMemAllocSize = MEMORY_BYTES / 2, .numEUsPerSubslice = 16,
        .numSubslicesPerSlice = 3, .numSlices = 2, .name = "Level Zero test driver",
    };
    CL_INFO(CL_DEVICE_UUID_KHR, about->uuid.id);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetComputeProperties(ze_device_handle_t device, ze_device_compute_properties_t *about) {
    REQUIRE(device == &gpu && IS(about, DEVICE_COMPUTE_PROPERTIES));
    *about = (ze_device_compute_properties_t){
        about->stype, .maxTotalGroupSize = LARGEST_GROUP, .maxGroupSizeX = 512, .maxGroupSizeY = 256,
        .maxGroupSizeZ = 64, .maxGroupCountX = UINT32_MAX, .maxGroupCountY = UINT32_MAX, .maxGroupCountZ = 65535,
        .maxSharedLocalMemory = 32 << 10, .numSubGroupSizes = 1, .subGroupSizes = {SUBGROUP},
    };
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t device, ze_device_module_properties_t *about) {
    REQUIRE(device == &gpu && IS(about, DEVICE_MODULE_PROPERTIES));
    *about = (ze_device_module_properties_t){
        about->stype, .spirvVersionSupported = ZE_MAKE_VERSION(1, 2),
        .flags = ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
        .fp32flags = ZE_DEVICE_FP_FLAG_DENORM, .maxArgumentsSize = 2048,
    };
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t device, uint32_t *count,
                                        ze_device_memory_properties_t *about) {
    REQUIRE(device == &gpu);
    for (uint32_t at = 0; about && at < *count; at++) {
        REQUIRE(IS(&about[at], DEVICE_MEMORY_PROPERTIES));
        about[at] = (ze_device_memory_properties_t){about->stype, .totalSize = MEMORY_BYTES / 2};
    }
    *count = 2;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCommandQueueGroupProperties(ze_device_handle_t device, uint32_t *count,
                                                   ze_command_queue_group_properties_t *about) {
    REQUIRE(device == &gpu);
    for (uint32_t at = 0; about && at < *count; at++) {
        REQUIRE(IS(&about[at], COMMAND_QUEUE_GROUP_PROPERTIES));
        about[at] = (ze_command_queue_group_properties_t){
            about->stype, .flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY, .numQueues = 1};
        if (at == COMPUTE_GROUP) about[at].flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    }
    *count = 2;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t device, ze_pci_ext_properties_t *about) {
    REQUIRE(device == &gpu && IS(about, PCI_EXT_PROPERTIES));
    *about = (ze_pci_ext_properties_t){about->stype, .address = {.domain = 1, .bus = 0xc1, .device = 2}};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t own, const ze_context_desc_t *desc, ze_context_handle_t *made) {
    REQUIRE(own == &driver && IS(desc, CONTEXT_DESC) && !context.context);
    context.context = clCreateContext(NULL, 1, &gpu.device, NULL, NULL, NULL);
    *made = &context;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t own, ze_device_handle_t device,
                                         const ze_command_queue_desc_t *desc, ze_command_list_handle_t *made) {
    REQUIRE(own == &context && device == &gpu && IS(desc, COMMAND_QUEUE_DESC));
    REQUIRE(desc->ordinal == COMPUTE_GROUP && desc->index == 0);
    REQUIRE(desc->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
    list.queue = clCreateCommandQueueWithProperties(context.context, gpu.device, NULL, NULL);
    *made = &list;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolCreate(ze_context_handle_t own, const ze_event_pool_desc_t *desc, uint32_t count,
                              ze_device_handle_t *devices, ze_event_pool_handle_t *made) {
    REQUIRE(own == &context && IS(desc, EVENT_POOL_DESC) && count == 1 && *devices == &gpu);
    pool.desc = *desc;
    *made = &pool;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t own, const ze_event_desc_t *desc, ze_event_handle_t *made) {
    REQUIRE(own == &pool && IS(desc, EVENT_DESC) && desc->index < pool.desc.count);
    REQUIRE(pool.desc.flags == ZE_EVENT_POOL_FLAG_HOST_VISIBLE && desc->signal == ZE_EVENT_SCOPE_FLAG_HOST);
    *made = &event;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t own, const ze_device_mem_alloc_desc_t *desc, size_t size,
                             size_t alignment, ze_device_handle_t device, void **address) {
    REQUIRE(own == &context && device == &gpu && IS(desc, DEVICE_MEM_ALLOC_DESC));
    REQUIRE(size > 0 && (alignment & (alignment - 1)) == 0);
    if (allocated_bytes + size > MEMORY_BYTES) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    *address = reserve(size, clCreateBuffer(context.context, CL_MEM_READ_WRITE, size, NULL, NULL), 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemFree(ze_context_handle_t own, void *address) {
    Allocation *allocation = allocation_with(address, 1);
    REQUIRE(own == &context && allocation && allocation->address == address && !list.is_busy);
    clReleaseMemObject(allocation->backing);
    release(allocation);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t make_pending_copy(void) {
    size_t size = list.copy.size;
    if (!size) return ZE_RESULT_SUCCESS;
    list.copy.size = 0;
    Allocation *to = allocation_with(list.copy.to, size), *from = allocation_with(list.copy.from, size);
    REQUIRE(!to != !from);
    if (to) {
        size_t offset = (char *)list.copy.to - to->address;
        REQUIRE(!clEnqueueWriteBuffer(list.queue, to->backing, CL_TRUE, offset, size, list.copy.from, 0, 0, 0));
    } else {
        size_t offset = (char *)list.copy.from - from->address;
        REQUIRE(!clEnqueueReadBuffer(list.queue, from->backing, CL_TRUE, offset, size, list.copy.to, 0, 0, 0));
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t begin_command(ze_command_list_handle_t own) {
    REQUIRE(own == &list && !list.needs_barrier);
    list.needs_barrier = list.is_busy = true;
    return make_pending_copy();
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t own, void *to, const void *from, size_t size,
                                          ze_event_handle_t signal, uint32_t waits, ze_event_handle_t *events) {
    REQUIRE(!signal && !waits && !events && !begin_command(own));
    list.copy.to = to, list.copy.from = from, list.copy.size = size;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t own, ze_event_handle_t signal, uint32_t waits,
                                       ze_event_handle_t *events) {
    REQUIRE(own == &list && !waits && !events);
    list.needs_barrier = false;
    if (signal) {
        REQUIRE(signal == &event && !event.is_signalled);
        event.is_signalled = true;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventHostSynchronize(ze_event_handle_t own, uint64_t timeout) {
    REQUIRE(own == &event && event.is_signalled && timeout == UINT64_MAX);
    REQUIRE(!make_pending_copy() && !clFinish(list.queue));
    list.is_busy = false;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventHostReset(ze_event_handle_t own) {
    REQUIRE(own == &event && !list.is_busy);
    event.is_signalled = false;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleCreate(ze_context_handle_t own, ze_device_handle_t device, const ze_module_desc_t *desc,
                           ze_module_handle_t *made, ze_module_build_log_handle_t *log) {
    REQUIRE(own == &context && device == &gpu && IS(desc, MODULE_DESC));
    REQUIRE(desc->format == ZE_MODULE_FORMAT_IL_SPIRV && !desc->pConstants && !*desc->pBuildFlags);
    cl_program program = clCreateProgramWithIL(context.context, desc->pInputModule, desc->inputSize, NULL);
    cl_int status = clBuildProgram(program, 1, &gpu.device, "-w", NULL, NULL);
    *log = calloc(1, sizeof **log);
    clGetProgramBuildInfo(program, gpu.device, CL_PROGRAM_BUILD_LOG, sizeof (*log)->text, (*log)->text, NULL);
    if (status != CL_SUCCESS) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    *made = calloc(1, sizeof **made);
    (*made)->program = program;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t log, size_t *size, char *text) {
    REQUIRE(!text || *size > strlen(log->text));
    *size = strlen(log->text) + 1;
    if (text) strcpy(text, log->text);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t log) {
    free(log);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleDestroy(ze_module_handle_t module) {
    REQUIRE(module->kernels == 0);
    clReleaseProgram(module->program);
    free(module);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelCreate(ze_module_handle_t module, const ze_kernel_desc_t *desc, ze_kernel_handle_t *made) {
    REQUIRE(IS(desc, KERNEL_DESC));
    cl_kernel kernel = clCreateKernel(module->program, desc->pKernelName, NULL);
    REQUIRE(kernel);
    *made = calloc(1, sizeof **made);
    **made = (struct _ze_kernel_handle_t){.module = module, .kernel = kernel};
    module->kernels++;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t kernel) {
    clReleaseKernel(kernel->kernel);
    kernel->module->kernels--;
    free(kernel);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelGetProperties(ze_kernel_handle_t kernel, ze_kernel_properties_t *about) {
    REQUIRE(kernel && IS(about, KERNEL_PROPERTIES));
    *about = (ze_kernel_properties_t){
        about->stype, .maxSubgroupSize = SUBGROUP, .maxNumSubgroups = LARGEST_KERNEL_GROUP / SUBGROUP};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
    REQUIRE(x * y * z > 0 && x * y * z <= LARGEST_KERNEL_GROUP && z <= 64);
    kernel->group[0] = x, kernel->group[1] = y, kernel->group[2] = z;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetGlobalOffsetExp(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
    kernel->offset[0] = x, kernel->offset[1] = y, kernel->offset[2] = z;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t kernel, uint32_t index, size_t size, const void *value) {
    Allocation *allocation = value && size == sizeof(void *) ? allocation_with(*(void **)value, 1) : NULL;
    if (allocation) {
        REQUIRE(allocation->address == *(void **)value);
        value = &allocation->backing;
    }
    REQUIRE(!clSetKernelArg(kernel->kernel, index, size, value));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t own, ze_kernel_handle_t kernel,
                                            const ze_group_count_t *count, ze_event_handle_t signal,
                                            uint32_t waits, ze_event_handle_t *events) {
    REQUIRE(!signal && !waits && !events && count->groupCountZ <= 65535 && !begin_command(own));
    const size_t *group = kernel->group;
    size_t items[] = {count->groupCountX * group[0], count->groupCountY * group[1], count->groupCountZ * group[2]};
    REQUIRE(!clEnqueueNDRangeKernel(list.queue, kernel->kernel, 3, kernel->offset, items, group, 0, NULL, NULL));
    return ZE_RESULT_SUCCESS;
}
