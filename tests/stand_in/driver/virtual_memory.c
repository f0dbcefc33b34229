// Reserving addresses, creating physical memory, and mapping one onto the other. None of it needs a context.
#include "driver/driver.h"

static bool is_granular(uint64_t address, uint64_t size) {
    return size && address % GRANULE == 0 && size % GRANULE == 0;
}

static CUresult check_location(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? driver_enter_device(location.id) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult enter_with_properties(const CUmemAllocationProp *properties) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    if (status || !properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED || properties->win32HandleMetaData)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    return check_location(properties->location);
}

// Whether whole mappings tile the range.
static bool is_mapped(uint64_t address, uint64_t size) {
    if (!size)
        return false;
    for (uint64_t done = 0; done < size;) {
        const struct object *mapping = object_find(OBJECT_MAPPING, address + done);
        if (!mapping || mapping->range.size > size - done)
            return false;
        done += mapping->range.size;
    }
    return true;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option) {
    const CUresult status = enter_with_properties(properties);
    if (status || !granularity || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    *granularity = GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    if (status || !address || !is_granular(hint, size) || alignment & (alignment - 1) || flags)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    const uint64_t start = memory_reserve(size, alignment > GRANULE ? alignment : GRANULE);
    if (!start)
        return CUDA_ERROR_OUT_OF_MEMORY;
    object_create(OBJECT_RESERVATION, start, NULL)->range = (struct buffer){.address = start, .size = size};
    *address = start;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    struct object *reservation = object_find(OBJECT_RESERVATION, address);
    if (status || !reservation || reservation->range.size != size || object_find_overlap(OBJECT_MAPPING, address, size))
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    object_free(reservation);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
                     unsigned long long flags) {
    const CUresult status = enter_with_properties(properties);
    if (status || !handle || !is_granular(0, size) || flags)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    struct storage *storage = storage_create(properties->location.id, size, false);
    if (!storage)
        return CUDA_ERROR_OUT_OF_MEMORY;
    fill_with_garbage(storage->host, size);
    struct object *physical = object_create(OBJECT_PHYSICAL, 0, NULL);
    physical->range.storage = storage;
    *handle = physical->key;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    struct object *physical = object_find(OBJECT_PHYSICAL, handle);
    if (status || !physical)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    object_free(physical);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    const struct object *physical = object_find(OBJECT_PHYSICAL, handle);
    const struct object *reservation = object_find_overlap(OBJECT_RESERVATION, address, 1);
    if (status || !physical || !reservation || !is_granular(address, size) || flags)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    struct storage *storage = physical->range.storage;
    const uint64_t room = reservation->range.address + reservation->range.size - address;
    if (size > storage->size || size > room || object_find_overlap(OBJECT_MAPPING, address, size))
        return CUDA_ERROR_INVALID_VALUE;
    if (offset || size < storage->size)
        return CUDA_ERROR_NOT_SUPPORTED;
    storage->references++;
    memory_map(address, storage, address + size);
    object_create(OBJECT_MAPPING, address, NULL)->range = (struct buffer){address, size, storage};
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    const CUresult status = driver_enter(NEED_INITIALIZED);
    if (status || !is_mapped(address, size))
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    for (struct object *mapping; (mapping = object_find_overlap(OBJECT_MAPPING, address, size));)
        object_free(mapping);
    return CUDA_SUCCESS;
}

// Gives -1 for unknown flags.
static int access_of(CUmemAccess_flags flags) {
    switch (flags) {
    case CU_MEM_ACCESS_FLAGS_PROT_NONE:
        return ACCESS_NONE;
    case CU_MEM_ACCESS_FLAGS_PROT_READ:
        return ACCESS_READ;
    case CU_MEM_ACCESS_FLAGS_PROT_READWRITE:
        return ACCESS_WRITE;
    default:
        return -1;
    }
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *rights, size_t count) {
    CUresult status = driver_enter(NEED_INITIALIZED);
    if (status || !rights || !count || !is_mapped(address, size))
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count && !status; i++)
        status = access_of(rights[i].flags) < 0 ? CUDA_ERROR_INVALID_VALUE : check_location(rights[i].location);
    for (size_t i = 0; i < count && !status; i++)
        memory_protect(address, size, rights[i].location.id, access_of(rights[i].flags));
    return status;
}
