// A HIP runtime with two GPUs, which runs no kernel. It checks each code object, and each launch against its metadata.
//
// AMD's own `libamd_comgr` reads the metadata and the symbols, as it does for the real runtime. `hip_test_launches`
// gives what each launch would have passed to its kernel, as lines of JSON.

#define __HIP_PLATFORM_AMD__
#include <amd_comgr.h>
#include <elf.h>
#include <hip/hip_runtime_api.h>
#include <stdbool.h>

#define BROKEN hipErrorInvalidValue
#include "rules.h"

enum { DEVICES = 2, MEMORY_BYTES = 1 << 30, LOCAL_BYTES = 64 << 10, MAX_GROUPS_YZ = 65536 };

static const char *const ARCHITECTURES[DEVICES] = {"gfx90a", "gfx1030"};
static const char *const FEATURES[DEVICES] = {":sramecc+:xnack-", ""};
static const int WARP_SIZES[DEVICES] = {64, 32};
// The second is where the Level Zero test driver has its GPU.
static const int PCI_ADDRESSES[DEVICES][3] = {{0, 0x17, 0}, {1, 0xc1, 2}};

// The start of a kernel descriptor, from LLVM's "User Guide for AMDGPU Backend".
typedef struct {
    uint32_t group_segment_fixed_size, private_segment_fixed_size, kernarg_size, reserved;
    int64_t kernel_code_entry_byte_offset;
} Descriptor;

struct ihipModule_t {
    const Elf64_Ehdr *file;
    amd_comgr_data_t data;
    int device;
};

struct ihipModuleSymbol_t {
    amd_comgr_metadata_node_t kernel;
    int device;
};

static _Thread_local int current;
static FILE *launches;
static char *launches_text;
static size_t launches_size;

const char *hip_test_launches(void) {
    if (!launches) return "";
    fclose(launches);
    launches = NULL;
    return launches_text;
}

hipError_t hipGetDeviceCount(int *count) {
    *count = DEVICES;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *about, int device) {
    REQUIRE(device >= 0 && device < DEVICES);
    const int *pci = PCI_ADDRESSES[device];
    *about = (hipDeviceProp_t){
        .name = "HIP test driver", .totalGlobalMem = MEMORY_BYTES, .sharedMemPerBlock = LOCAL_BYTES,
        .warpSize = WARP_SIZES[device], .maxThreadsPerBlock = 1024, .maxThreadsDim = {1024, 512, 256},
        .maxGridSize = {INT32_MAX, MAX_GROUPS_YZ, MAX_GROUPS_YZ}, .multiProcessorCount = 104,
        .pciDomainID = pci[0], .pciBusID = pci[1], .pciDeviceID = pci[2],
    };
    sprintf(about->gcnArchName, "%s%s", ARCHITECTURES[device], FEATURES[device]);
    return hipSuccess;
}

hipError_t hipGetDevice(int *device) {
    *device = current;
    return hipSuccess;
}

hipError_t hipSetDevice(int device) {
    REQUIRE(device >= 0 && device < DEVICES);
    current = device;
    return hipSuccess;
}

const char *hipGetErrorName(hipError_t error) { return error == BROKEN ? "hipErrorInvalidValue" : "hipErrorUnknown"; }

hipError_t hipGetLastError(void) { return hipSuccess; }

hipError_t hipMalloc(void **address, size_t size) {
    if (allocated_bytes + size > MEMORY_BYTES) return hipErrorOutOfMemory;
    *address = reserve(size, calloc(size, 1), current);
    return hipSuccess;
}

hipError_t hipFree(void *address) {
    Allocation *allocation = allocation_with(address, 1);
    REQUIRE(allocation && allocation->address == address);
    free(allocation->backing);
    release(allocation);
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *available, size_t *total) {
    *total = MEMORY_BYTES;
    *available = MEMORY_BYTES - allocated_bytes;
    return hipSuccess;
}

static char *backing_of(const void *address, size_t size) {
    Allocation *allocation = allocation_with(address, size);
    if (!allocation || allocation->device != current) return NULL;
    return (char *)allocation->backing + ((char *)address - allocation->address);
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void *from, size_t size) {
    REQUIRE(backing_of(to, size));
    memcpy(backing_of(to, size), from, size);
    return hipSuccess;
}

hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size) {
    REQUIRE(backing_of(from, size));
    memcpy(to, backing_of(from, size), size);
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    REQUIRE(!stream);
    return hipSuccess;
}

// The bytes at an address of a code object, if a loaded segment with just these permissions has them.
static const void *loaded_at(const Elf64_Ehdr *file, uint64_t address, uint32_t flags) {
    const Elf64_Phdr *segments = (const void *)((const char *)file + file->e_phoff);
    for (const Elf64_Phdr *each = segments; each < segments + file->e_phnum; each++) {
        if (each->p_type == PT_LOAD && each->p_flags == flags && address - each->p_vaddr < each->p_filesz) {
            return (const char *)file + each->p_offset + (address - each->p_vaddr);
        }
    }
    return NULL;
}

hipError_t hipModuleLoadData(hipModule_t *made, const void *image) {
    const Elf64_Ehdr *file = image;
    REQUIRE(!memcmp(file->e_ident, ELFMAG, SELFMAG) && file->e_type == ET_DYN && file->e_machine == EM_AMDGPU);
    const Elf64_Shdr *sections = (const void *)((const char *)image + file->e_shoff);
    for (int at = 0; at < file->e_shnum; at++) REQUIRE(sections[at].sh_type != SHT_RELA);

    amd_comgr_data_t data;
    char isa[128], wanted[128];
    size_t size = sizeof isa;
    REQUIRE(!amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &data));
    REQUIRE(!amd_comgr_set_data(data, file->e_shoff + file->e_shnum * file->e_shentsize, image));
    REQUIRE(!amd_comgr_get_data_isa_name(data, &size, NULL) && size <= sizeof isa);
    REQUIRE(!amd_comgr_get_data_isa_name(data, &size, isa));
    sprintf(wanted, "amdgcn-amd-amdhsa--%s", ARCHITECTURES[current]);
    REQUIRE(!strcmp(isa, wanted));
    *made = malloc(sizeof **made);
    **made = (struct ihipModule_t){file, data, current};
    return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
    REQUIRE(!amd_comgr_release_data(module->data));
    free(module);
    return hipSuccess;
}

// A field of the metadata, or "". The next call overwrites it.
static const char *text_of(amd_comgr_metadata_node_t map, const char *key) {
    static _Thread_local char text[256];
    amd_comgr_metadata_node_t value;
    size_t size;
    if (amd_comgr_metadata_lookup(map, key, &value)) return "";
    bool is_read = !amd_comgr_get_metadata_string(value, &size, NULL) && size <= sizeof text &&
                   !amd_comgr_get_metadata_string(value, &size, text);
    amd_comgr_destroy_metadata(value);
    return is_read ? text : "";
}

static size_t number_of(amd_comgr_metadata_node_t map, const char *key) { return atol(text_of(map, key)); }

static uint64_t address_of(hipModule_t module, const char *name) {
    amd_comgr_symbol_t symbol;
    uint64_t address = 0;
    if (!amd_comgr_symbol_lookup(module->data, name, &symbol)) {
        amd_comgr_symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_VALUE, &address);
    }
    return address;
}

hipError_t hipModuleGetFunction(hipFunction_t *found, hipModule_t module, const char *name) {
    amd_comgr_metadata_node_t all, kernels, kernel;
    REQUIRE(module->device == current && !amd_comgr_get_data_metadata(module->data, &all));
    REQUIRE(!amd_comgr_metadata_lookup(all, "amdhsa.kernels", &kernels));
    REQUIRE(!amd_comgr_index_list_metadata(kernels, 0, &kernel) && !strcmp(text_of(kernel, ".name"), name));

    uint64_t address = address_of(module, text_of(kernel, ".symbol"));
    const Descriptor *descriptor = loaded_at(module->file, address, PF_R);
    REQUIRE(address && address % 64 == 0 && descriptor);
    uint64_t entry = address + descriptor->kernel_code_entry_byte_offset;
    REQUIRE(entry == address_of(module, name) && entry % 256 == 0 && loaded_at(module->file, entry, PF_R | PF_X));
    REQUIRE(descriptor->kernarg_size == number_of(kernel, ".kernarg_segment_size"));
    REQUIRE(descriptor->group_segment_fixed_size == number_of(kernel, ".group_segment_fixed_size"));
    REQUIRE(number_of(kernel, ".wavefront_size") == (size_t)WARP_SIZES[current]);
    *found = malloc(sizeof **found);
    **found = (struct ihipModuleSymbol_t){kernel, current};
    return hipSuccess;
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t function) {
    REQUIRE(attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    *value = number_of(function->kernel, ".max_flat_workgroup_size");
    return hipSuccess;
}

// Checks a launch's buffer against the kernel's parameters, and lists the bits of those that are numbers.
static hipError_t read_arguments(amd_comgr_metadata_node_t kernel, const char *buffer, size_t size) {
    amd_comgr_metadata_node_t parameters, parameter;
    size_t count, end = 0;
    REQUIRE(!amd_comgr_metadata_lookup(kernel, ".args", &parameters));
    REQUIRE(!amd_comgr_get_metadata_list_size(parameters, &count));
    for (size_t at = 0; at < count; at++) {
        REQUIRE(!amd_comgr_index_list_metadata(parameters, at, &parameter));
        // The runtime fills these in itself.
        if (!strncmp(text_of(parameter, ".value_kind"), "hidden_", 7)) break;
        size_t offset = number_of(parameter, ".offset"), bytes = number_of(parameter, ".size");
        uint64_t word = 0;
        end = offset + bytes;
        REQUIRE(end <= size && bytes <= sizeof word);
        memcpy(&word, buffer + offset, bytes);
        fputs(at ? ", " : "", launches);
        if (!strcmp(text_of(parameter, ".value_kind"), "global_buffer")) {
            REQUIRE(backing_of((void *)word, 1));
            fputs("\"buffer\"", launches);
        } else {
            REQUIRE(!strcmp(text_of(parameter, ".value_kind"), "by_value"));
            fprintf(launches, "%lu", word);
        }
    }
    REQUIRE(end == size);
    return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned width,
                                 unsigned height, unsigned depth, unsigned shared_bytes, hipStream_t stream,
                                 void **parameters, void **extra) {
    amd_comgr_metadata_node_t kernel = function->kernel;
    REQUIRE(function->device == current && !stream && !parameters);
    REQUIRE(x && y && z && x <= INT32_MAX && y <= MAX_GROUPS_YZ && z <= MAX_GROUPS_YZ);
    REQUIRE((uint64_t)x * width <= UINT32_MAX);
    REQUIRE(width * height * depth > 0 && width * height * depth <= number_of(kernel, ".max_flat_workgroup_size"));
    REQUIRE(shared_bytes + number_of(kernel, ".group_segment_fixed_size") <= LOCAL_BYTES);
    REQUIRE(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE);
    REQUIRE(extra[4] == HIP_LAUNCH_PARAM_END);
    if (!launches) launches = open_memstream(&launches_text, &launches_size);
    fprintf(launches, "{\"groups\": [%u, %u, %u], \"group_size\": [%u, %u, %u], ", x, y, z, width, height, depth);
    fprintf(launches, "\"shared_bytes\": %u, \"arguments\": [", shared_bytes);
    REQUIRE(read_arguments(kernel, extra[1], *(size_t *)extra[3]) == hipSuccess);
    fputs("]}\n", launches);
    return hipSuccess;
}
