// What the test drivers share: reporting a broken rule, and device memory that the host cannot touch.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Each driver defines `BROKEN` as its status for a call that breaks a rule. The tests expect no output here.
#define REQUIRE(rule) \
    do { \
        if (!(rule)) { \
            fprintf(stderr, "%s: expected %s\n", __func__, #rule); \
            return BROKEN; \
        } \
    } while (0)

typedef struct Allocation {
    char *address;
    size_t size;
    // Where the bytes really are.
    void *backing;
    int device;
    struct Allocation *next;
} Allocation;

static Allocation *allocations;
static size_t allocated_bytes;

static void *reserve(size_t size, void *backing, int device) {
    Allocation *made = malloc(sizeof *made);
    char *address = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *made = (Allocation){address, size, backing, device, allocations};
    allocations = made;
    allocated_bytes += size;
    return address;
}

// The allocation that has all of these bytes, if there is one.
static Allocation *allocation_with(const void *start, size_t size) {
    for (Allocation *each = allocations; each; each = each->next) {
        uintptr_t offset = (uintptr_t)start - (uintptr_t)each->address;
        if (offset < each->size && size <= each->size - offset) return each;
    }
    return NULL;
}

static void release(Allocation *allocation) {
    Allocation **link = &allocations;
    while (*link != allocation) link = &(*link)->next;
    *link = allocation->next;
    allocated_bytes -= allocation->size;
    munmap(allocation->address, allocation->size);
    free(allocation);
}
