#include "device/host_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

// Both the fence on each side and the size of a huge page.
enum { FENCE_BYTES = 2 << 20 };

DeviceStatus host_memory_allocate(HostMemory *memory, int64_t bytes, Extent *extent, Error *error) {
    *memory = (HostMemory){.bytes = round_up(bytes, getpagesize())};
    memory->reserved = (size_t)memory->bytes + 3 * (size_t)FENCE_BYTES;
    memory->reservation = mmap(NULL, memory->reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory->reservation != MAP_FAILED) {
        memory->start = (char *)round_up((int64_t)(uintptr_t)memory->reservation + FENCE_BYTES, FENCE_BYTES);
        if (mprotect(memory->start, (size_t)memory->bytes, PROT_READ | PROT_WRITE) == 0) {
            // As NumPy does. With small pages, times also vary with where each process's pages happen to lie.
            madvise(memory->start, (size_t)memory->bytes, MADV_HUGEPAGE);
            *extent = (Extent){memory->bytes, (uintptr_t)memory->start};
            return DEVICE_OK;
        }
        munmap(memory->reservation, memory->reserved);
    }
    return DEVICE_FAIL(error, DEVICE_LACKING, "cannot allocate %s: %s", spell_bytes((double)bytes).text,
                       strerror(errno));
}

void host_memory_release(HostMemory *memory) {
    if (memory->start)
        munmap(memory->reservation, memory->reserved);
}

void host_memory_seal(HostMemory *memory, bool sealed) {
    if (memory->start && memory->sealed != sealed)
        mprotect(memory->start, (size_t)memory->bytes, sealed ? PROT_READ : PROT_READ | PROT_WRITE);
    memory->sealed = sealed;
}
