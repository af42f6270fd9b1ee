/* A stand-in for cuFFT, since the real one needs the real driver. Its plans take work space. */
#include "stand_in.h"

#include <stdatomic.h>

enum { ALLOC_FAILED = 2, MOST_PLANS = 1 << 16 };

static struct {
  void *work;
  size_t values;
} plans[MOST_PLANS];

EXPORTED int cufftCreate(int *handle) {
  static atomic_int made;
  *handle = made++ % MOST_PLANS;
  plans[*handle].work = NULL;
  return 0;
}

EXPORTED int cufftMakePlan1d(int handle, int length, int type, int rows, size_t *work_bytes) {
  REQUIRE(length > 0 && rows > 0, INVALID_VALUE, "a plan has %d rows of %d", rows, length);
  plans[handle].values = (size_t)length * (size_t)rows;
  *work_bytes = 8 * plans[handle].values;
  return cuMemAlloc_v2(&plans[handle].work, *work_bytes) ? ALLOC_FAILED : 0;
}

EXPORTED int cufftDestroy(int handle) {
  return plans[handle].work ? cuMemFree_v2(plans[handle].work) : 0;
}

EXPORTED int cufftSetStream(int handle, void *stream) { return 0; }

static int transform(const void *from, size_t from_bytes, const void *to, size_t to_bytes) {
  REQUIRE_CONTEXT();
  REQUIRE(device_can_read(from, from_bytes) && device_can_read(to, to_bytes), INVALID_VALUE,
          "a transform runs past its buffers");
  return 0;
}

EXPORTED int cufftExecC2C(int handle, void *from, void *to, int direction) {
  return transform(from, 8 * plans[handle].values, to, 8 * plans[handle].values);
}

EXPORTED int cufftExecR2C(int handle, void *from, void *to) {
  return transform(from, 4 * plans[handle].values, to, 4 * plans[handle].values);
}
