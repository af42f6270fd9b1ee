#include "device/process.h"

#include "core/error.h"

#include <pthread.h>
#include <stdatomic.h>
#ifdef _OPENMP
#include "device/openmp/short_spin.h"

#include <omp.h>
#endif

static atomic_uint started;
static unsigned inherited;

void note_driver_started(ryle_device_kind kind) { started |= 1U << kind; }

ryle_status check_not_forked(ryle_device_kind kind) {
  if (!(inherited >> kind & 1)) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED,
              "%s does not work in a process that was forked after its parent had used it; start "
              "the process anew, as Python's multiprocessing does with \"spawn\"",
              kind == RYLE_CUDA ? "CUDA" : "OpenCL");
}

/* GCC's OpenMP would wait in the child for threads that only the parent has. Each process starts
 * new ones when it next needs them. */
static void before_fork(void) {
#ifdef _OPENMP
  omp_pause_resource_all(omp_pause_soft);
#endif
}

static void in_child(void) { inherited = started; }

__attribute__((constructor)) static void start(void) {
#ifdef _OPENMP
  ryle_openmp_started();
#endif
  pthread_atfork(before_fork, NULL, in_child);
}
