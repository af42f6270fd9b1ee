/* The rate of a GPU's arithmetic alone, against which benchmarks are held. */
#include "core/arguments.h"
#include "device/bare_products_abi.h"
#include "device/cuda.h"

#include <math.h>

enum { TIMINGS = 3 };

/* The narrowest operands of at least `bits` that the GPU multiplies without emulation. */
static int native_bits(int architecture, int bits) {
  if (architecture < 70) return 32;
  if (architecture < 75) return bits == 16 ? 16 : 32;
  if (bits == 1 && architecture >= 80 && architecture <= 90) return 1;
  if (bits <= 4 && architecture < 90) return 4;
  return bits <= 8 ? 8 : bits;
}

static ryle_status time_kernel(const cuda_kernel *kernel, ryle_stream stream, ryle_event *events[2],
                               double *least) {
  ryle_device *device = kernel->device;
  for (int i = 0; i < 2; i++) TRY(ryle_event_create(device, &events[i]));
  *least = INFINITY;
  for (int i = 0; i < TIMINGS; i++) {
    double seconds;
    TRY(ryle_event_record(device, stream, events[0]));
    TRY(cuda_launch(kernel, stream, (cuda_grid){.x = device->compute_units}, &(bare_arguments){0}));
    TRY(ryle_event_record(device, stream, events[1]));
    TRY(ryle_event_seconds(device, events[0], events[1], &seconds));
    *least = fmin(*least, seconds);
  }
  return RYLE_OK;
}

ryle_status ryle_device_time_products(ryle_device *device, ryle_stream stream, int bits,
                                      double *operations_per_second) {
  TRY(check_given("device", device));
  TRY(check_given("operations_per_second", operations_per_second));
  if (bits != 1 && bits != 4 && bits != 8 && bits != 16 && bits != 32)
    return FAIL(RYLE_INVALID, "bits is %d; it must be 1, 4, 8, 16 or 32", bits);
  if (device->kind != RYLE_CUDA)
    return FAIL(RYLE_UNSUPPORTED, "only a CUDA device times bare products, not %s", device->name);
  int architecture = device->architecture;
  bits = native_bits(architecture, bits);
  kernel_constants constants = {0};
  define_integer(&constants, "OPERAND_BITS", bits);
  define_integer(&constants, "GENERATION", architecture < 75 ? 70 : architecture < 80 ? 75 : 80);
  define_integer(&constants, "WARPGROUPS", architecture == 90 && bits < 32);
  cuda_module *module;
  TRY(cuda_module_load(device, "device/bare_products.cu", &constants, NULL, &module));
  cuda_kernel kernel;
  ryle_event *events[2] = {0};
  double seconds = 0;
  ryle_status status = cuda_kernel_find(module, "multiply", BARE_THREADS, 0, &kernel);
  if (!status) status = time_kernel(&kernel, stream, events, &seconds);
  for (int i = 0; i < 2; i++) ryle_event_destroy(device, events[i]);
  cuda_module_free(module);
  /* Tensor cores multiply 32 bytes deep, and Volta's 8. */
  int depth = bits == 32 ? 1 : (architecture < 75 ? 64 : 256) / bits;
  *operations_per_second = 2.0 * depth * BARE_SUMS * BARE_ROUNDS * BARE_THREADS *
                           (double)device->compute_units / seconds;
  return status;
}
