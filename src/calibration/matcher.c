#include "calibration/matcher.h"

#include "core/error.h"

#ifdef RYLE_HAVE_FFTW

#include "core/integers.h"

#include <ryle/device.h>

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  NEAR = PEAK_LAGS,
  FAR = 4096,  /* lags that tell the noise round it */
  STEPS = 256, /* in a sample, when a peak is interpolated */
};

struct matcher {
  int64_t length; /* 2 W */
  bool real;
  float complex *work;
  float *noise; /* [lag] */
  fftwf_plan forward;
};

ryle_status matcher_create(int64_t window, bool real, matcher **made) {
  matcher *finder = *made = calloc(1, sizeof *finder);
  if (!finder) return OUT_OF_MEMORY();
  *finder = (matcher){.length = 2 * window, .real = real};
  finder->work = fftwf_alloc_complex((size_t)finder->length);
  finder->noise = calloc((size_t)window, sizeof *finder->noise);
  if (!finder->work || !finder->noise) return OUT_OF_MEMORY();
  ryle_fftw_lock();
  finder->forward = fftwf_plan_dft_1d((int)finder->length, finder->work, finder->work, FFTW_FORWARD,
                                      FFTW_ESTIMATE);
  ryle_fftw_unlock();
  return finder->forward ? RYLE_OK : OUT_OF_MEMORY();
}

void matcher_destroy(matcher *finder) {
  if (!finder) return;
  ryle_fftw_lock();
  if (finder->forward) fftwf_destroy_plan(finder->forward);
  ryle_fftw_unlock();
  fftwf_free(finder->work);
  free(finder->noise);
  free(finder);
}

static double power_of(double complex x) { return creal(x) * creal(x) + cimag(x) * cimag(x); }

/* Sharp ends would spread a tone over all bins, with a phase that peaks where the ends meet. */
static void taper(float complex *samples, int64_t count) {
  int64_t ramp = count / 16;
  for (int64_t n = 0; n < ramp; n++) {
    float weight = (float)(0.5 - 0.5 * cos(M_PI * ((double)n + 0.5) / (double)ramp));
    samples[n] *= weight;
    samples[count - 1 - n] *= weight;
  }
}

/* The forward transform of the conjugate is the conjugate of the inverse transform. */
static void transform_powers(matcher *finder, const float complex *bins, float complex *powers) {
  for (int64_t k = 0; k < finder->length; k++) finder->work[k] = conjf(bins[k]);
  fftwf_execute(finder->forward);
  double length = (double)finder->length;
  for (int64_t n = 0; n < finder->length; n++)
    finder->work[n] = (float)(power_of(finder->work[n]) / length / length);
  fftwf_execute(finder->forward);
  memcpy(powers, finder->work, (size_t)finder->length * sizeof *powers);
}

void matcher_transform(matcher *finder, const float complex *samples, int64_t count, bool pattern,
                       float complex *bins) {
  double complex mean = 0;
  for (int64_t n = 0; n < count; n++) mean += samples[n];
  mean /= (double)count;
  for (int64_t n = 0; n < finder->length; n++)
    finder->work[n] = n < count ? samples[n] - (float complex)mean : 0;
  if (pattern) taper(finder->work, count);
  fftwf_execute(finder->forward);
  /* Without the negative frequencies of real samples, the correlation is its own envelope. */
  int64_t used = finder->real ? finder->length / 2 : finder->length;
  for (int64_t k = 0; k < finder->length; k++) {
    double magnitude = k < used ? sqrt(power_of(finder->work[k])) : 0;
    bins[k] = magnitude > 0 ? finder->work[k] * (float)(1 / magnitude) : 0;
  }
  transform_powers(finder, bins, bins + finder->length);
}

static float complex at_lag(const matcher *finder, int64_t lag) {
  return finder->work[(lag % finder->length + finder->length) % finder->length];
}

/* Where, within a sample of `peak`, the band-limited correlation is greatest. */
static double interpolate(const matcher *finder, int64_t peak) {
  /* sinc(x - n) is (-1)^n sin(pi x) / (pi (x - n)). */
  double complex signed_lags[2 * NEAR + 1];
  for (int n = -NEAR; n <= NEAR; n++)
    signed_lags[NEAR + n] = n % 2 ? -at_lag(finder, peak + n) : at_lag(finder, peak + n);
  double best = 0, most = power_of(signed_lags[NEAR]);
  for (int step = 1 - STEPS; step < STEPS; step++) {
    double offset = (double)step / STEPS;
    double complex sum = 0;
    for (int n = -NEAR; step && n <= NEAR; n++) sum += signed_lags[NEAR + n] / (offset - n);
    double power = power_of(sum * sin(M_PI * offset) / M_PI);
    if (power > most) {
      most = power;
      best = offset;
    }
  }
  return (double)peak + best;
}

/* Gaps gather the lags' noise into fewer of them, so it is also measured near the peak. */
static double noise_near(const matcher *finder, int64_t peak) {
  int64_t far = min64(FAR, finder->length / 2), near = min64(NEAR, far / 2);
  double power = 0;
  for (int64_t n = near; n < far; n++)
    power += power_of(at_lag(finder, peak + n)) + power_of(at_lag(finder, peak - n));
  return power / (double)(2 * (far - near));
}

static void correlate(matcher *finder, const float complex *pattern, const float complex *chunk) {
  for (int64_t k = 0; k < finder->length; k++) finder->work[k] = pattern[k] * conjf(chunk[k]);
  fftwf_execute(finder->forward);
}

/* Leaves the peak's lags out of later searches. */
static match take_peak(matcher *finder, int64_t lags) {
  int64_t peak = 0;
  double most = 0;
  for (int64_t lag = 0; lag < lags; lag++) {
    if (!(power_of(finder->work[lag]) > most * finder->noise[lag])) continue;
    most = power_of(finder->work[lag]) / finder->noise[lag];
    peak = lag;
  }
  double noise = fmax(finder->noise[peak], noise_near(finder, peak));
  for (int64_t lag = max64(peak - NEAR, 0); lag < min64(peak + NEAR + 1, lags); lag++)
    finder->noise[lag] = INFINITY;
  return (match){.lag = interpolate(finder, peak),
                 .snr = sqrt(power_of(finder->work[peak]) / noise)};
}

void matcher_find(matcher *finder, const float complex *pattern, const float complex *chunk,
                  int64_t span, int64_t lags, match peaks[2]) {
  /* By Parseval the lags' powers add up to a known total, which `span` of them share. */
  double length = (double)finder->length;
  double steady = (finder->real ? 0.5 : 1) * length * length / (double)span;
  correlate(finder, pattern + finder->length, chunk + finder->length);
  for (int64_t lag = 0; lag < lags; lag++)
    finder->noise[lag] = (float)fmax(length * crealf(finder->work[lag]), steady);

  correlate(finder, pattern, chunk);
  for (int i = 0; i < 2; i++) peaks[i] = take_peak(finder, lags);
}

#else

ryle_status matcher_create(int64_t window, bool real, matcher **made) {
  *made = NULL;
  return FAIL(RYLE_UNSUPPORTED, "the lag search needs FFTW (libfftw3-dev), which this build lacks");
}

void matcher_destroy(matcher *finder) {}
void matcher_transform(matcher *finder, const float complex *samples, int64_t count, bool pattern,
                       float complex *bins) {}
void matcher_find(matcher *finder, const float complex *pattern, const float complex *chunk,
                  int64_t span, int64_t lags, match peaks[2]) {}

#endif
