/* A GPU's energy counter, from NVML. */
#include "core/error.h"
#include "core/integers.h"
#include "device/cuda_driver.h"
#include "device/library.h"

#include <pthread.h>

static struct {
  int (*init)(void);
  int (*find)(const char *bus_id, void **handle);
  int (*millijoules)(void *handle, unsigned long long *energy);
  bool ready;
} nvml;

static void load(void) {
  const library_symbol symbols[] = {
      {"nvmlInit_v2", &nvml.init},
      {"nvmlDeviceGetHandleByPciBusId_v2", &nvml.find},
      {"nvmlDeviceGetTotalEnergyConsumption", &nvml.millijoules},
  };
  void *library = library_open((const char *[]){"libnvidia-ml.so.1", NULL});
  nvml.ready = library && !library_bind(library, symbols, COUNT_OF(symbols)) && !nvml.init();
}

ryle_status cuda_energy(ryle_device *device, double *joules) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  char bus_id[32];
  void *handle;
  unsigned long long millijoules;
  if (!nvml.ready || cu.device_bus_id(bus_id, sizeof bus_id, ((cuda_device *)device)->ordinal) ||
      nvml.find(bus_id, &handle) || nvml.millijoules(handle, &millijoules))
    return FAIL(RYLE_UNSUPPORTED, "NVML gives no energy counter for %s", device->name);
  *joules = (double)millijoules * 1e-3;
  return RYLE_OK;
}
