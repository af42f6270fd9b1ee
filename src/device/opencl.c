/* Finding and opening OpenCL devices. */
#include "core/arguments.h"
#include "core/integers.h"
#include "device/opencl_device.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256 };

typedef struct {
  cl_device_id ids[MOST_DEVICES];
  int count;
} device_list;

static void close_device(ryle_device *base) {
  opencl_device *device = as_opencl(base);
  opencl_free_all(device);
  if (device->default_queue) {
    cl.Finish(device->default_queue);
    cl.ReleaseCommandQueue(device->default_queue);
  }
  cl.ReleaseContext(device->context);
  pthread_mutex_destroy(&device->lock);
  free(device);
}

static const device_functions functions = {
    .close = close_device,
    .alloc = opencl_alloc,
    .free = opencl_free,
    .copy = opencl_copy,
    .fill = opencl_fill,
    .stream_create = opencl_stream_create,
    .stream_destroy = opencl_stream_destroy,
    .stream_finish = opencl_stream_finish,
    .stream_await = opencl_stream_await,
    .event_create = opencl_event_create,
    .event_destroy = opencl_event_destroy,
    .event_record = opencl_event_record,
    .event_finish = opencl_event_finish,
    .event_seconds = opencl_event_seconds,
};

/* A platform whose driver fails is left out, so that it does not hide the others. */
static void list_platform(cl_platform_id platform, uint64_t type, device_list *list) {
  uint32_t room = (uint32_t)(MOST_DEVICES - list->count), found = 0;
  int result = cl.GetDeviceIDs(platform, type, room, list->ids + list->count, &found);
  if (result == CL_SUCCESS)
    list->count += (int)min64(found, room);
  else if (result != CL_DEVICE_NOT_FOUND && type == CL_DEVICE_TYPE_GPU)
    ryle_warn("an OpenCL platform is left out: listing its devices gave error %d", result);
}

/* The devices of all platforms, GPUs first, so that "opencl" is a GPU where there is one. */
static ryle_status list_devices(device_list *list) {
  static const uint64_t types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                   CL_DEVICE_TYPE_CPU};
  /* Some drivers set themselves up in these calls, without a lock of their own. */
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  list->count = 0;
  TRY(opencl_load());
  cl_platform_id platforms[MOST_PLATFORMS];
  uint32_t count = 0;
  pthread_mutex_lock(&lock);
  int result = cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &count);
  for (int type = 0; type < COUNT_OF(types) && result == CL_SUCCESS; type++)
    for (int i = 0; i < min64(count, MOST_PLATFORMS); i++)
      list_platform(platforms[i], types[type], list);
  pthread_mutex_unlock(&lock);
  return result == CL_PLATFORM_NOT_FOUND_KHR ? RYLE_OK : opencl_check(result, "list its platforms");
}

ryle_status opencl_count(int *count) {
  device_list list;
  ryle_status status = list_devices(&list);
  *count = list.count;
  return status == RYLE_UNSUPPORTED ? RYLE_OK : status;
}

/* A 32 or 64-bit property on a little-endian host, or 0 if the device has none such. */
static int64_t property(cl_device_id id, uint32_t key) {
  int64_t value = 0;
  return cl.GetDeviceInfo(id, key, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

static void describe(opencl_device *device) {
  cl_device_id id = device->id;
  ryle_device *base = &device->base;
  base->architecture = (int)(10 * property(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                             property(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  base->memory_bytes = property(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  base->compute_units = property(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  base->shared_bytes = property(id, CL_DEVICE_LOCAL_MEM_SIZE);
  device->largest_buffer = property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device->limits.group_items = property(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  device->limits.has_double = property(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
  device->limits.is_cpu = property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;

  char version[120] = "", driver[120] = "";
  cl.GetDeviceInfo(id, CL_DEVICE_NAME, sizeof base->model, base->model, NULL);
  cl.GetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL);
  cl.GetDeviceInfo(id, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
  snprintf(base->software, sizeof base->software, "%s, driver %s", version, driver);
}

/* A sub-device is in no list, and gets the name "opencl". */
static ryle_status find_name(opencl_device *device) {
  device_list list;
  TRY(list_devices(&list));
  for (int i = 0; i < list.count; i++)
    if (list.ids[i] == device->id)
      snprintf(device->base.name, sizeof device->base.name, "opencl:%d", i);
  return RYLE_OK;
}

/* Takes over one reference to the context, even if it fails. */
static ryle_status open_in_context(cl_context context, cl_device_id id, ryle_device **opened) {
  opencl_device *device = malloc(sizeof *device);
  if (!device) {
    cl.ReleaseContext(context);
    return OUT_OF_MEMORY();
  }
  *device = (opencl_device){
      .base = {.functions = &functions, .kind = RYLE_OPENCL, .name = "opencl"},
      .context = context,
      .id = id,
  };
  pthread_mutex_init(&device->lock, NULL);
  ryle_stream queue = NULL;
  ryle_status status = opencl_stream_create(&device->base, &queue);
  device->default_queue = queue;
  if (status == RYLE_OK) status = find_name(device);
  if (status == RYLE_OK) {
    describe(device);
    *opened = &device->base;
  } else {
    close_device(&device->base);
  }
  return status;
}

ryle_status opencl_open(int index, ryle_device **device) {
  device_list list;
  TRY(list_devices(&list));
  if (!list.count) return FAIL(RYLE_UNSUPPORTED, "no OpenCL driver on this machine has a device");
  if (index >= list.count)
    return FAIL(RYLE_UNSUPPORTED, "there is no opencl:%d; the last device is opencl:%d", index,
                list.count - 1);
  int result;
  cl_context context = cl.CreateContext(NULL, 1, &list.ids[index], NULL, NULL, &result);
  TRY(opencl_check(result, "make a context"));
  return open_in_context(context, list.ids[index], device);
}

ryle_status ryle_device_from_opencl(void *context, void *device_id, ryle_device **device) {
  TRY(check_given("device", device));
  *device = NULL;
  TRY(check_given("context", context));
  TRY(opencl_load());
  cl_device_id ids[MOST_DEVICES];
  TRY(opencl_check(cl.GetContextInfo(context, CL_CONTEXT_DEVICES, sizeof ids, (void *)ids, NULL),
                   "list the context's devices"));
  TRY(opencl_check(cl.RetainContext(context), "retain the context"));
  return open_in_context(context, device_id ? device_id : ids[0], device);
}

opencl_limits opencl_limits_of(const ryle_device *device) {
  return ((const opencl_device *)device)->limits;
}
