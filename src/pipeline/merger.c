#include "pipeline/merger.h"

#include <stdlib.h>

static int64_t channel_values(ryle_shape shape) {
  return shape.receivers * (shape.receivers + 1) / 2 * shape.polarizations * shape.polarizations;
}

/* Allocates at the first need, since most runs have no counts. */
static ryle_status provide(void *pointer, int64_t channels, int64_t channel_bytes) {
  void **array = pointer;
  if (!*array) *array = calloc((size_t)channels, (size_t)channel_bytes);
  return *array ? RYLE_OK : OUT_OF_MEMORY();
}

static int64_t collected_channels(const front_end *front) {
  return front_writes(front) ? front->all_channels : 1;
}

static ryle_status join_counts(merger *self, const front_end *front, const integration *own) {
  const flow_format *format = &front->output;
  int64_t values = channel_values(format->shape), bytes = values * (int64_t)sizeof(int64_t);
  TRY(provide((void *)&self->own_counts, format->shape.channels, bytes));
  TRY(provide((void *)&self->counts, collected_channels(front), bytes));
  for (int64_t channel = 0; channel < format->shape.channels; channel++)
    for (int64_t i = 0; i < values; i++)
      self->own_counts[channel * values + i] =
          own->clean_spectra +
          (own->counts ? own->counts[channel / format->flag_channels * values + i] : 0);
  return front_collect(front, self->own_counts, bytes, self->counts);
}

static void transpose(const float *from, int64_t rows, int64_t columns, float *to) {
  for (int64_t i = 0; i < rows * columns; i++) to[i % columns * rows + i / columns] = from[i];
}

static ryle_status join_scales(merger *self, const front_end *front, const integration *own) {
  int64_t inputs = input_count(front->output.shape), bytes = inputs * (int64_t)sizeof(float);
  TRY(provide((void *)&self->scales, front->all_channels, bytes));
  TRY(provide((void *)&self->scales_by_channel, front->all_channels, bytes));
  transpose(own->scales, inputs, front->output.shape.channels, self->scales);
  TRY(front_collect(front, self->scales, bytes, self->scales_by_channel));
  transpose(self->scales_by_channel, front->all_channels, inputs, self->scales);
  return RYLE_OK;
}

ryle_status merger_join(merger *self, const front_end *front, const integration *own,
                        integration *whole) {
  *whole = *own;
  if (!front->share->team) return RYLE_OK;
  const int64_t ours[] = {own->spectra, own->sum_type, own->scales != NULL};
  int64_t least[] = {ours[0], ours[1], ours[2], own->counts == NULL};
  TRY(team_least(front->share->team, TOPIC_RESULTS, least, 4));
  if (least[0] != ours[0] || least[1] != ours[1] || least[2] != ours[2])
    return FAIL(RYLE_INVALID, "the ranks differ in their integrations or precision");
  int64_t bytes = channel_values(front->output.shape) * ryle_type_bits(own->sum_type) / 4;
  TRY(provide((void *)&self->sums, collected_channels(front), bytes));
  TRY(front_collect(front, own->sums, bytes, self->sums));
  whole->sums = self->sums;
  if (!least[3]) {
    TRY(join_counts(self, front, own));
    whole->counts = self->counts;
    whole->clean_spectra = 0;
  }
  if (own->scales) TRY(join_scales(self, front, own));
  whole->scales = self->scales;
  return RYLE_OK;
}

void merger_free(merger *self) {
  free(self->sums);
  free(self->counts);
  free(self->own_counts);
  free(self->scales);
  free(self->scales_by_channel);
}
