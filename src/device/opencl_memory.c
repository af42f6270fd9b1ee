/* OpenCL memory. A cl_mem is a handle, but blocks take pointers. So each buffer gets a range of the
 * host's address space with nothing behind it, and a pointer into the range stands for the buffer
 * and an offset. */
#include "core/arguments.h"
#include "device/opencl_device.h"

#include <stdlib.h>
#include <sys/mman.h>

struct opencl_region {
  opencl_region *next;
  memory_place place; /* host memory is a buffer that stays mapped, which is how drivers pin it */
  cl_mem buffer;
  void *address;
  size_t bytes;
};

static void release_region(opencl_device *device, opencl_region *region) {
  if (region->address && region->place == MEMORY_DEVICE) munmap(region->address, region->bytes);
  if (region->address && region->place == MEMORY_HOST) {
    cl.EnqueueUnmapMemObject(device->default_queue, region->buffer, region->address, 0, NULL, NULL);
    cl.Flush(device->default_queue);
  }
  cl.ReleaseMemObject(region->buffer);
  free(region);
}

static ryle_status give_address(opencl_device *device, opencl_region *region) {
  if (region->place == MEMORY_HOST) {
    int result;
    region->address =
        cl.EnqueueMapBuffer(device->default_queue, region->buffer, true, CL_MAP_READ | CL_MAP_WRITE,
                            0, region->bytes, 0, NULL, NULL, &result);
    return opencl_check(result, "map host memory");
  }
  void *range = mmap(NULL, region->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED)
    return FAIL(RYLE_NO_MEMORY, "out of address space for a buffer of %zu bytes", region->bytes);
  region->address = range;
  return RYLE_OK;
}

/* Takes over one reference to the buffer, even if it fails. */
static ryle_status add_region(opencl_device *device, opencl_region wanted, void **address) {
  opencl_region *region = malloc(sizeof *region);
  if (!region) {
    cl.ReleaseMemObject(wanted.buffer);
    return OUT_OF_MEMORY();
  }
  *region = wanted;
  ryle_status status = give_address(device, region);
  if (status != RYLE_OK) {
    release_region(device, region);
    return status;
  }
  *address = region->address;
  pthread_mutex_lock(&device->lock);
  region->next = device->regions;
  device->regions = region;
  pthread_mutex_unlock(&device->lock);
  return RYLE_OK;
}

/* Drivers allocate at a buffer's first use. This makes that now, and not in the middle of a run. */
static ryle_status make_resident(opencl_device *device, cl_mem buffer) {
  TRY(opencl_check(cl.EnqueueMigrateMemObjects(device->default_queue, 1, &buffer,
                                               CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL,
                                               NULL),
                   "allocate a buffer"));
  return opencl_check(cl.Finish(device->default_queue), "allocate a buffer");
}

ryle_status opencl_alloc(ryle_device *base, memory_place place, int64_t bytes, void **memory) {
  opencl_device *device = as_opencl(base);
  uint64_t flags = CL_MEM_READ_WRITE | (place == MEMORY_HOST ? CL_MEM_ALLOC_HOST_PTR : 0);
  int result = CL_INVALID_BUFFER_SIZE;
  cl_mem buffer = NULL;
  if (bytes <= base->memory_bytes) /* some drivers allow more than largest_buffer */
    buffer = cl.CreateBuffer(device->context, flags, (size_t)bytes, NULL, &result);
  if (result == CL_INVALID_BUFFER_SIZE)
    return FAIL(RYLE_NO_MEMORY,
                "out of memory: %.1f MB were needed, and a buffer on %s holds at most %.0f MB",
                (double)bytes / 1e6, base->name, (double)device->largest_buffer / 1e6);
  TRY(opencl_check(result, "allocate a buffer"));
  ryle_status status = place == MEMORY_DEVICE ? make_resident(device, buffer) : RYLE_OK;
  if (status != RYLE_OK) {
    cl.ReleaseMemObject(buffer);
    return status;
  }
  return add_region(
      device, (opencl_region){.place = place, .buffer = buffer, .bytes = (size_t)bytes}, memory);
}

ryle_status ryle_opencl_address(ryle_device *device, void *buffer, void **address) {
  TRY(check_given("address", address));
  *address = NULL;
  TRY(check_given("device", device));
  TRY(check_given("buffer", buffer));
  if (device->kind != RYLE_OPENCL)
    return FAIL(RYLE_INVALID, "device is %s; a cl_mem needs an OpenCL device", device->name);
  opencl_region region = {.place = MEMORY_DEVICE, .buffer = buffer};
  void *context;
  TRY(opencl_check(cl.GetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof context, &context, NULL),
                   "query the buffer"));
  if (context != as_opencl(device)->context)
    return FAIL(RYLE_INVALID, "the buffer belongs to another cl_context than the device; make the "
                              "device with ryle_device_from_opencl");
  TRY(opencl_check(
      cl.GetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof region.bytes, &region.bytes, NULL),
      "query the buffer"));
  TRY(opencl_check(cl.RetainMemObject(buffer), "retain the buffer"));
  return add_region(as_opencl(device), region, address);
}

void opencl_free(ryle_device *base, memory_place place, void *memory) {
  opencl_device *device = as_opencl(base);
  pthread_mutex_lock(&device->lock);
  opencl_region **link = &device->regions;
  while (*link && (*link)->address != memory) link = &(*link)->next;
  opencl_region *region = *link;
  if (region) *link = region->next;
  pthread_mutex_unlock(&device->lock);
  if (region) release_region(device, region);
}

void opencl_free_all(opencl_device *device) {
  while (device->regions) {
    opencl_region *region = device->regions;
    device->regions = region->next;
    release_region(device, region);
  }
}

ryle_status opencl_locate(opencl_device *device, opencl_span span, opencl_location *location) {
  size_t room = 0;
  pthread_mutex_lock(&device->lock);
  for (const opencl_region *region = device->regions; region && !room; region = region->next) {
    size_t offset = (uintptr_t)span.address - (uintptr_t)region->address;
    if (region->place != MEMORY_DEVICE || offset >= region->bytes) continue;
    *location = (opencl_location){region->buffer, offset};
    room = region->bytes - offset;
  }
  pthread_mutex_unlock(&device->lock);
  if (!room)
    return FAIL(RYLE_INVALID,
                "%s is at %p, which is not memory of %s; use ryle_alloc, or ryle_opencl_address "
                "for a cl_mem",
                span.name, span.address, device->base.name);
  if ((size_t)span.bytes > room)
    return FAIL(RYLE_INVALID, "%s needs %" PRId64 " bytes, but its buffer ends after %zu",
                span.name, span.bytes, room);
  return RYLE_OK;
}

ryle_status opencl_copy(ryle_device *base, ryle_stream stream, copy_direction direction, void *to,
                        const void *from, int64_t bytes) {
  opencl_device *device = as_opencl(base);
  cl_command_queue queue;
  opencl_location target = {0}, source = {0};
  TRY(opencl_queue(device, stream, &queue));
  if (direction != COPY_DOWNLOAD)
    TRY(opencl_locate(device, (opencl_span){"to", to, bytes}, &target));
  if (direction != COPY_UPLOAD)
    TRY(opencl_locate(device, (opencl_span){"from", from, bytes}, &source));
  size_t size = (size_t)bytes;
  int result;
  if (direction == COPY_UPLOAD)
    result = cl.EnqueueWriteBuffer(queue, target.buffer, false, target.offset, size, from, 0, NULL,
                                   NULL);
  else if (direction == COPY_DOWNLOAD)
    result =
        cl.EnqueueReadBuffer(queue, source.buffer, false, source.offset, size, to, 0, NULL, NULL);
  else
    result = cl.EnqueueCopyBuffer(queue, source.buffer, target.buffer, source.offset, target.offset,
                                  size, 0, NULL, NULL);
  return opencl_check(result, "copy memory");
}

ryle_status opencl_fill(ryle_device *base, ryle_stream stream, void *to, uint8_t value,
                        int64_t bytes) {
  cl_command_queue queue;
  opencl_location target;
  TRY(opencl_queue(as_opencl(base), stream, &queue));
  TRY(opencl_locate(as_opencl(base), (opencl_span){"to", to, bytes}, &target));
  return opencl_check(cl.EnqueueFillBuffer(queue, target.buffer, &value, 1, target.offset,
                                           (size_t)bytes, 0, NULL, NULL),
                      "fill memory");
}
