// A stand-in for NVIDIA's driver, with host memory for device memory. It runs no kernel, but it refuses what
// the real one would: a command with no current context, a copy outside an allocation, and text that is no PTX.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, INVALID = 1, NO_MEMORY = 2, NO_CONTEXT = 201, BAD_PTX = 218, NOT_FOUND = 500 };
#define MOST 256
#define NEEDS_CONTEXT if (depth == 0) return NO_CONTEXT; if (fault) return fault

static struct { char *base; size_t bytes; } blocks[MOST];
static __thread int depth;
int fault, launches, retains, waits_for_all;
unsigned last_shape[6];

int context_depth(void) { return depth; }

static int block_at(char *pointer, size_t bytes) {
  for (int at = 0; at < MOST; at++)
    if (blocks[at].base && pointer >= blocks[at].base && pointer + bytes <= blocks[at].base + blocks[at].bytes) return at;
  return -1;
}

int cuInit(unsigned flags) { return flags ? INVALID : OK; }
int cuDeviceGetCount(int *count) { *count = 1; return OK; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return OK; }
int cuDeviceGetName(char *name, int room, int device) { strncpy(name, "Stand-in", room); return OK; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 1 << 30; return OK; }
int cuDeviceGetAttribute(int *value, int which, int device) {
  enum { THREADS = 1, PROCESSORS = 16, MAJOR = 75 };
  *value = which == THREADS ? 1024 : which == PROCESSORS ? 100 : which == MAJOR ? 12 : 0;
  return OK;
}
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &retains; retains++; return OK; }
int cuCtxPushCurrent_v2(void *context) { return context == &retains ? depth++, OK : NO_CONTEXT; }
int cuCtxPopCurrent_v2(void **context) { return depth ? depth--, OK : NO_CONTEXT; }
int cuCtxSynchronize(void) { NEEDS_CONTEXT; waits_for_all++; return OK; }
int cuStreamSynchronize(void *stream) { NEEDS_CONTEXT; return OK; }

int cuMemAlloc_v2(char **pointer, size_t bytes) {
  NEEDS_CONTEXT;
  for (int at = 0; at < MOST && bytes < 1 << 26; at++)
    if (!blocks[at].base) return *pointer = blocks[at].base = calloc(blocks[at].bytes = bytes, 1), OK;
  return NO_MEMORY;
}
int cuMemFree_v2(char *pointer) {
  NEEDS_CONTEXT;
  int at = block_at(pointer, 1);
  if (at < 0 || blocks[at].base != pointer) abort();
  free(pointer), blocks[at].base = 0;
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
int cuPointerGetAttribute(int *ordinal, int which, char *pointer) {
  return block_at(pointer, 1) < 0 ? INVALID : (*ordinal = 0, OK);
}
int cuMemGetAddressRange_v2(char **base, size_t *bytes, char *pointer) {
  NEEDS_CONTEXT;
  int at = block_at(pointer, 1);
  return at < 0 ? NOT_FOUND : (*base = blocks[at].base, *bytes = blocks[at].bytes, OK);
}

int cuModuleLoadDataEx(char **module, const char *text, unsigned count, int *options, void **values) {
  NEEDS_CONTEXT;
  return strstr(text, ".target sm_90") ? (*module = strdup(text), OK) : BAD_PTX;
}
int cuModuleUnload(char *module) { NEEDS_CONTEXT; free(module); return OK; }
int cuModuleGetFunction(char **function, char *module, const char *name) {
  NEEDS_CONTEXT;
  return (*function = strstr(module, name)) ? OK : NOT_FOUND;
}
int cuFuncGetAttribute(int *value, int which, char *function) { NEEDS_CONTEXT; *value = 1024; return OK; }
int cuLaunchKernel(char *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned length, unsigned shared, void *stream, void **params, void **extra) {
  NEEDS_CONTEXT;
  if (!x || !y || !z || y > 65535 || z > 65535 || length > 64 || width * height * length > 1024) return INVALID;
  memcpy(last_shape, (unsigned[]){x, y, z, width, height, length}, sizeof last_shape);
  launches++;
  return OK;
}
