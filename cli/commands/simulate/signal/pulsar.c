#include "commands/simulate/signal/pulsar.h"

#include "core/error.h"

#ifdef RYLE_HAVE_FFTW
#include "core/integers.h"

#include <ryle/dedisperser.h>

#include <complex.h>
#include <ryle/device.h>

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double USUAL_WIDTH = 0.03, USUAL_BURST_SECONDS = 1e-3, MOST_BYTES = 8e9;
static const int64_t LEAST_LENGTH = 1 << 13, MOST_LENGTH = 1 << 26;

struct pulsar {
  point_source source;
  int64_t channels, streams; /* of each channel: 1 or 2 */
  int parts;
  double rate, frequency, width, sense; /* the width is a channel's */
  int64_t reach, length, margin, step;  /* a transform gives `step` samples from `margin` on */
  fftwf_plan forward, inverse;
  float *values; /* [channel][stream][2 steps][part] */
  int64_t first_step;
  bool prepared;
};

static double channel_centre(const pulsar *self, int64_t channel) {
  return self->frequency +
         self->sense * ((double)channel - (double)(self->channels - 1) / 2) * self->width;
}

static double delay_seconds(const pulsar *self, double frequency, double reference) {
  if (self->source.dm == 0) return 0;
  return RYLE_DISPERSION * self->source.dm * (pow(frequency, -2) - pow(reference, -2));
}

static ryle_status choose_sizes(pulsar *self) {
  double bottom = self->frequency - (double)self->channels * self->width / 2;
  double smeared = delay_seconds(self, bottom, bottom + self->width / 2) * self->rate;
  double margin = ceil(1.05 * smeared) + 256;
  double least = 2 * margin + fmax(2 * margin, 4 * (double)self->reach);
  for (self->length = LEAST_LENGTH; (double)self->length < least && self->length <= MOST_LENGTH;)
    self->length *= 2;
  double bytes = 8 * (double)(self->channels * self->streams * self->parts) * (double)self->length;
  if (self->length > MOST_LENGTH || bytes > MOST_BYTES)
    return FAIL(RYLE_INVALID,
                "DM %g smears a channel over %.3g samples, too many to simulate; use narrower "
                "channels, and fewer",
                self->source.dm, 2 * smeared);
  self->margin = (int64_t)margin;
  self->step = self->length - 2 * self->margin;
  return RYLE_OK;
}

ryle_status pulsar_create(const point_source *source, const simulator_config *config, int64_t reach,
                          pulsar **made) {
  if (source->bursts && !(source->dm >= 0))
    return FAIL(RYLE_INVALID, "a burst has a DM of %g; it must not be negative", source->dm);
  if (!source->bursts && !(source->period > 0 && isfinite(source->period) && source->dm >= 0 &&
                           source->width >= 0 && source->width <= 0.5))
    return FAIL(RYLE_INVALID,
                "a pulsar has a period of %g s, a DM of %g and a width of %g turns; none may be "
                "negative, and the width is at most 0.5",
                source->period, source->dm, source->width);
  pulsar *self = *made = calloc(1, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  *self = (pulsar){.source = *source,
                   .channels = config->channels,
                   .streams = config->polarizations,
                   .parts = config->real ? 1 : 2,
                   .rate = config->rate,
                   .frequency = config->frequency,
                   .width = config->real ? config->rate / 2 : config->rate,
                   .sense = config->sideband == RYLE_LOWER_SIDEBAND ? -1 : 1,
                   .reach = reach};
  if (source->width == 0) self->source.width = source->bursts ? USUAL_BURST_SECONDS : USUAL_WIDTH;
  TRY(choose_sizes(self));
  self->values = calloc((size_t)(self->channels * self->streams * self->parts),
                        2 * (size_t)self->step * sizeof *self->values);
  fftwf_complex *x = fftwf_alloc_complex((size_t)self->length);
  if (x) {
    ryle_fftw_lock();
    self->forward = fftwf_plan_dft_1d((int)self->length, x, x, FFTW_FORWARD, FFTW_ESTIMATE);
    self->inverse = fftwf_plan_dft_1d((int)self->length, x, x, FFTW_BACKWARD, FFTW_ESTIMATE);
    ryle_fftw_unlock();
  }
  fftwf_free(x);
  return self->values && self->forward && self->inverse ? RYLE_OK : OUT_OF_MEMORY();
}

void pulsar_destroy(pulsar *self) {
  if (!self) return;
  ryle_fftw_lock();
  if (self->forward) fftwf_destroy_plan(self->forward);
  if (self->inverse) fftwf_destroy_plan(self->inverse);
  ryle_fftw_unlock();
  free(self->values);
  free(self);
}

int64_t pulsar_span(const pulsar *self) { return self->step - 2 * self->reach; }

/* From the nearest peak, in widths, at a time of arrival at the top of the band. */
static float widths_from_peak(const point_source *source, double seconds) {
  if (source->bursts) return (float)((seconds - source->arrival) / source->width);
  double turns = seconds / source->period;
  return (float)((turns - floor(turns) - 0.5) / source->width);
}

static void emit(const pulsar *self, noise_stream stream, int64_t channel, int64_t first,
                 fftwf_complex *x) {
  enum { PIECE = MOST_NOISE_VALUES / 2 };
  double top = self->frequency + (double)self->channels * self->width / 2;
  double delay = delay_seconds(self, channel_centre(self, channel), top);
  for (int64_t done = 0; done < self->length; done += PIECE) {
    float noise[MOST_NOISE_VALUES] = {0};
    add_noise(stream, first + done, PIECE, 0, 1, 0, noise);
    for (int t = 0; t < PIECE; t++) {
      float widths =
          widths_from_peak(&self->source, (double)(first + done + t) / self->rate - delay);
      float amplitude = fabsf(widths) < 4 ? exp2f(-2 * widths * widths) : 0;
      x[done + t] = amplitude * (self->parts == 1 ? noise[t] : noise[2 * t] + I * noise[2 * t + 1]);
    }
  }
}

/* Real samples get only their positive frequencies, doubled, so that the real part is right. */
static void disperse(const pulsar *self, int64_t channel, fftwf_complex *x) {
  double centre = channel_centre(self, channel), length = (double)self->length;
  double strength = RYLE_DISPERSION * self->source.dm / (centre * centre);
  fftwf_execute_dft(self->forward, x, x);
  for (int64_t k = 0; k < self->length; k++) {
    bool negative = 2 * k >= self->length;
    double baseband = ((double)k / length - negative) * self->rate;
    double offset = self->sense * (baseband - (self->parts == 1 ? self->width / 2 : 0));
    if (self->parts == 1 && negative) {
      x[k] = 0;
      continue;
    }
    double turns = self->sense * strength * offset * offset / (centre + offset);
    float angle = (float)(2 * M_PI * (turns - rint(turns)));
    x[k] *= (cosf(angle) + I * sinf(angle)) * (float)((self->parts == 1 && k ? 2 : 1) / length);
  }
  fftwf_execute_dft(self->inverse, x, x);
}

static float *stream_values(const pulsar *self, int64_t index) {
  return self->values + index * 2 * self->step * self->parts;
}

/* The first `kept` of the two steps have been made before. */
static bool make_stream(const pulsar *self, noise_stream stream, int64_t index, int kept) {
  float *values = stream_values(self, index);
  fftwf_complex *x = fftwf_alloc_complex((size_t)self->length);
  if (!x) return false;
  int64_t count = self->step * self->parts;
  if (kept) memcpy(values, values + count, (size_t)count * sizeof *values);
  for (int half = kept; half < 2; half++) {
    emit(self, stream, index / self->streams, (self->first_step + half) * self->step - self->margin,
         x);
    if (self->source.dm != 0) disperse(self, index / self->streams, x);
    const float *made = (const float *)(x + self->margin);
    for (int64_t i = 0; i < count; i++)
      values[half * count + i] = made[self->parts == 1 ? 2 * i : i];
  }
  fftwf_free(x);
  return true;
}

ryle_status pulsar_prepare(pulsar *self, const noise_table *table, uint64_t key, int64_t first) {
  int64_t step = (first - self->reach + self->step) / self->step - 1;
  if (self->prepared && step == self->first_step) return RYLE_OK;
  int kept = self->prepared && step == self->first_step + 1;
  bool whole = true;
  self->first_step = step;
#pragma omp parallel for schedule(dynamic) reduction(& : whole)
  for (int64_t index = 0; index < self->channels * self->streams; index++) {
    uint64_t number = (uint64_t)(index / self->streams * 2 + index % self->streams);
    noise_stream stream = {.table = table, .key = derive_key(key, number), .parts = self->parts};
    whole &= make_stream(self, stream, index, kept);
  }
  self->prepared = whole;
  return whole ? RYLE_OK : OUT_OF_MEMORY();
}

void pulsar_attach(const pulsar *self, int64_t number, noise_stream *stream) {
  stream->prepared = stream_values(self, number / 2 * self->streams + number % 2);
  stream->first_prepared = self->first_step * self->step * self->parts;
}

#else

ryle_status pulsar_create(const point_source *source, const simulator_config *config, int64_t reach,
                          pulsar **made) {
  return FAIL(RYLE_UNSUPPORTED,
              "this build cannot simulate pulses; install libfftw3-dev and build again");
}

void pulsar_destroy(pulsar *self) {}
int64_t pulsar_span(const pulsar *self) { return 1; }
void pulsar_attach(const pulsar *self, int64_t number, noise_stream *stream) {}

ryle_status pulsar_prepare(pulsar *self, const noise_table *table, uint64_t key, int64_t first) {
  return RYLE_UNSUPPORTED;
}

#endif
