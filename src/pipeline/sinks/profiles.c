#include "pipeline/sinks/profiles.h"

#include "pipeline/stages/fold/spin.h"

#include <math.h>

static int64_t count_of_bins(const stream_info *stream) {
  return stream->shape.receivers * stream->shape.channels * stream->bins;
}

ryle_status profiles_open(sink *self, subintegration_writer *write) {
  profiles *state = self->state;
  int64_t counts = count_of_bins(self->stream), sums = counts * self->stream->shape.polarizations;
  state->write = write;
  if (self->stream->pieces) {
    TRY(stage_alloc(self->owner, sums, sizeof(double), (void *)&state->whole_sums));
    TRY(stage_alloc(self->owner, counts, sizeof(int64_t), (void *)&state->whole_counts));
  }
  return stage_alloc(self->owner, sums, sizeof(float), (void *)&state->means);
}

static ryle_status write_means(sink *self, const double *sums, subintegration folded) {
  profiles *state = self->state;
  ryle_shape shape = self->stream->shape;
  int64_t plane = shape.channels * self->stream->bins;
  for (int64_t row = 0; row < input_count(shape); row++) {
    const int64_t *counts = folded.counts + row / shape.polarizations * plane;
    for (int64_t i = 0; i < plane; i++)
      state->means[row * plane + i] =
          counts[i] ? (float)(sums[row * plane + i] / (double)counts[i]) : NAN;
  }
  folded.means = state->means;
  return state->write(self, &folded);
}

ryle_status profiles_write(sink *self, const stream_block *block) {
  profiles *state = self->state;
  const stream_info *stream = self->stream;
  int64_t count = count_of_bins(stream), products = stream->shape.polarizations;
  double samples = stream->interval / stream->spin->stream->interval;
  for (int64_t time = block->first_time; time < block->first_time + block->times; time++) {
    const double *sums = (const double *)block->values + time * count * products;
    const int64_t *counts = block->counts + time * count;
    const profile_note *note = (const profile_note *)block->notes + time;
    state->samples = note->samples;
    if (!state->whole_sums) {
      TRY(write_means(self, sums, (subintegration){NULL, counts, note->middle, samples}));
      continue;
    }
    for (int64_t i = 0; i < count; i++) state->whole_counts[i] += counts[i];
    for (int64_t i = 0; i < count * products; i++) state->whole_sums[i] += sums[i];
  }
  return RYLE_OK;
}

ryle_status profiles_finish(sink *self) {
  const profiles *state = self->state;
  double samples = (double)state->samples;
  if (!state->whole_sums) return RYLE_OK;
  return write_means(self, state->whole_sums,
                     (subintegration){NULL, state->whole_counts, (samples - 1) / 2, samples});
}
