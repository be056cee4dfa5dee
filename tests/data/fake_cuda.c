// A stand-in for NVIDIA's driver, with host memory for device memory. It runs no kernel, but it refuses what
// the real one would: a command with no current context, a copy outside an allocation, and text that is no PTX.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { OK = 0, INVALID = 1, NO_MEMORY = 2, NO_CONTEXT = 201, BAD_PTX = 218, NOT_FOUND = 500 };
#define MOST 256
#define NEEDS_CONTEXT if (depth == 0) return NO_CONTEXT; if (fault) return fault

static struct { char *base; size_t bytes; } blocks[MOST];
static __thread int depth;
int launches, retains, waits, waits_for_all, allocations;
unsigned last_shape[6];

// Tests set these. The first three are statuses to fail with.
int fault, init_status, retain_status;
int capability = 120, group_limit = 1024;
// A launch runs out of memory while there are more allocations than this.
int room_for_launch = MOST;
size_t largest_allocation = 1 << 26;
// Unless it is 0, an allocation looks like a reserved range with pieces of this size mapped into it.
size_t piece;

int context_depth(void) { return depth; }

static int block_at(char *pointer, size_t bytes) {
  for (int at = 0; at < MOST; at++)
    if (blocks[at].base && pointer >= blocks[at].base && pointer + bytes <= blocks[at].base + blocks[at].bytes) return at;
  return -1;
}

int cuInit(unsigned flags) { return flags ? INVALID : init_status; }
int cuDeviceGetCount(int *count) { *count = 1; return OK; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return OK; }
int cuDeviceGetName(char *name, int room, int device) { strncpy(name, "Stand-in", room); return OK; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 16 * largest_allocation; return OK; }
int cuDeviceGetAttribute(int *value, int which, int device) {
  enum { THREADS = 1, PROCESSORS = 16, MAJOR = 75, MINOR = 76 };
  *value = which == THREADS ? 1024 : which == PROCESSORS ? 100 : which == MAJOR ? capability / 10
         : which == MINOR ? capability % 10 : 0;
  return OK;
}
int cuDevicePrimaryCtxRetain(void **context, int device) {
  return retain_status ? retain_status : (*context = &retains, retains++, OK);
}
int cuCtxPushCurrent_v2(void *context) { return context == &retains ? depth++, OK : NO_CONTEXT; }
int cuCtxPopCurrent_v2(void **context) { return depth ? depth--, OK : NO_CONTEXT; }
int cuCtxSynchronize(void) { NEEDS_CONTEXT; waits_for_all++; return OK; }
int cuStreamSynchronize(void *stream) { NEEDS_CONTEXT; waits++; return OK; }

int cuMemAlloc_v2(char **pointer, size_t bytes) {
  NEEDS_CONTEXT;
  for (int at = 0; at < MOST && bytes < largest_allocation; at++) {
    if (blocks[at].base) continue;
    char *base = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) break;
    *pointer = blocks[at].base = base, blocks[at].bytes = bytes, allocations++;
    return OK;
  }
  return NO_MEMORY;
}
int cuMemFree_v2(char *pointer) {
  NEEDS_CONTEXT;
  int at = block_at(pointer, 1);
  if (at < 0 || blocks[at].base != pointer) abort();
  munmap(pointer, blocks[at].bytes), blocks[at].base = 0, allocations--;
  return OK;
}
int cuMemcpyHtoD_v2(char *to, char *from, size_t bytes) {
  NEEDS_CONTEXT;
  return block_at(to, bytes) < 0 ? INVALID : (memcpy(to, from, bytes), OK);
}
int cuMemcpyDtoH_v2(char *to, char *from, size_t bytes) {
  NEEDS_CONTEXT;
  return block_at(from, bytes) < 0 ? INVALID : (memcpy(to, from, bytes), OK);
}
int cuPointerGetAttribute(void *value, int which, char *pointer) {
  enum { ORDINAL = 9, RANGE_START = 11, RANGE_SIZE = 12 };
  int at = block_at(pointer, 1);
  if (at < 0) return INVALID;
  if (which == ORDINAL) return *(int *)value = 0, OK;
  if (which == RANGE_START) return *(char **)value = blocks[at].base, OK;
  return which == RANGE_SIZE ? *(size_t *)value = blocks[at].bytes, OK : INVALID;
}
int cuMemGetAddressRange_v2(char **base, size_t *bytes, char *pointer) {
  NEEDS_CONTEXT;
  int at = block_at(pointer, 1);
  if (at < 0) return NOT_FOUND;
  *base = blocks[at].base, *bytes = blocks[at].bytes;
  if (piece) *base += (pointer - *base) / piece * piece, *bytes = piece;
  return OK;
}

int cuModuleLoadDataEx(char **module, const char *text, unsigned count, int *options, void **values) {
  NEEDS_CONTEXT;
  const char *target = strstr(text, ".target sm_");
  return target && atoi(target + strlen(".target sm_")) <= capability ? (*module = strdup(text), OK) : BAD_PTX;
}
int cuModuleUnload(char *module) { NEEDS_CONTEXT; free(module); return OK; }
int cuModuleGetFunction(char **function, char *module, const char *name) {
  NEEDS_CONTEXT;
  return (*function = strstr(module, name)) ? OK : NOT_FOUND;
}
int cuFuncGetAttribute(int *value, int which, char *function) { NEEDS_CONTEXT; *value = group_limit; return OK; }
int cuLaunchKernel(char *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned length, unsigned shared, void *stream, void **params, void **extra) {
  NEEDS_CONTEXT;
  if (!x || !y || !z || y > 65535 || z > 65535 || length > 64 || width * height * length > group_limit) return INVALID;
  if (allocations > room_for_launch) return NO_MEMORY;
  memcpy(last_shape, (unsigned[]){x, y, z, width, height, length}, sizeof last_shape);
  launches++;
  return OK;
}
