#include "device/cpu_transform.h"

#include "core/error.h"

#include <ryle/device.h>

#include <pthread.h>

static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

void ryle_fftw_lock(void) { pthread_mutex_lock(&planner); }
void ryle_fftw_unlock(void) { pthread_mutex_unlock(&planner); }

#ifdef RYLE_HAVE_FFTW
#include <fftw3.h>

const char *transform_lacks(void) { return NULL; }

ryle_status transform_create(int length, bool real, float *values, float *bins,
                             cpu_transform **transform) {
  unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
  ryle_fftw_lock();
  *transform = real ? fftwf_plan_dft_r2c_1d(length, values, (fftwf_complex *)bins, flags)
                    : fftwf_plan_dft_1d(length, (fftwf_complex *)values, (fftwf_complex *)bins,
                                        FFTW_FORWARD, flags);
  ryle_fftw_unlock();
  return *transform ? RYLE_OK : FAIL(RYLE_UNSUPPORTED, "FFTW has no plan for %d points", length);
}

void transform_destroy(cpu_transform *transform) {
  if (!transform) return;
  ryle_fftw_lock();
  fftwf_destroy_plan(transform);
  ryle_fftw_unlock();
}

void transform_run(cpu_transform *transform, bool real, float *values, float *bins) {
  if (real)
    fftwf_execute_dft_r2c(transform, values, (fftwf_complex *)bins);
  else
    fftwf_execute_dft(transform, (fftwf_complex *)values, (fftwf_complex *)bins);
}

#else

const char *transform_lacks(void) { return "FFTW, which this build of Ryle lacks"; }

ryle_status transform_create(int length, bool real, float *values, float *bins,
                             cpu_transform **transform) {
  return FAIL(RYLE_UNSUPPORTED, "a transform needs %s", transform_lacks());
}

void transform_destroy(cpu_transform *transform) {}
void transform_run(cpu_transform *transform, bool real, float *values, float *bins) {}

#endif
