#include "source/band_plan.h"

#include "core/arguments.h"

#include <stdlib.h>

static int by_channel(const void *first, const void *second) {
  const ryle_band *a = first, *b = second;
  return (a->channel > b->channel) - (a->channel < b->channel);
}

static int by_frequency(const void *first, const void *second) {
  const ryle_band *a = first, *b = second;
  if (a->frequency != b->frequency) return a->frequency > b->frequency ? 1 : -1;
  return a->pol != b->pol ? a->pol - b->pol : by_channel(a, b);
}

static ryle_status select_rows(band_plan *self, const ryle_reader_config *config,
                               const ryle_bands *bands) {
  for (const ryle_band *row = bands->rows; row < bands->rows + bands->count; row++) {
    TRY(check_range("a band's channel", row->channel, 0, RYLE_READER_MAX_CHANNELS - 1));
    TRY(check_positive("a band's frequency", row->frequency));
    TRY(check_range("a band's sideband", row->sideband, 0, 1));
    TRY(check_range("a band's pol", row->pol, 0, 1));
    if (row->channel < config->first_channel ||
        (config->channels && row->channel - config->first_channel >= config->channels))
      continue;
    self->rows[self->row_count++] = *row;
    if (row->pol != self->rows[0].pol) self->pols = 2;
  }
  if (!self->row_count) return FAIL(RYLE_BAD_DATA, "`bands` has no row for the selected channels");
  qsort(self->rows, (size_t)self->row_count, sizeof *self->rows, by_channel);
  for (int64_t i = 1; i < self->row_count; i++)
    if (self->rows[i].channel == self->rows[i - 1].channel)
      return FAIL(RYLE_BAD_DATA, "`bands` has two rows for channel %" PRId64,
                  self->rows[i].channel);
  return RYLE_OK;
}

static ryle_status check_pairs(const band_plan *self) {
  const ryle_band *first = self->rows, *end = first + self->row_count;
  for (const ryle_band *row = first + 1; row < end; row++)
    if (row->frequency == row[-1].frequency && row->pol == row[-1].pol)
      return FAIL(RYLE_BAD_DATA,
                  "`bands` puts both channel %" PRId64 " and channel %" PRId64
                  " at %.9g MHz; give each its centre, and its pol if it has another",
                  row[-1].channel, row->channel, row->frequency / 1e6);
  for (const ryle_band *row = first; self->pols == 2 && row < end; row += 2)
    if (row + 1 == end || row[1].frequency != row->frequency)
      return FAIL(RYLE_BAD_DATA,
                  "`bands` has two polarisations, but only channel %" PRId64 " at %.9g MHz",
                  row->channel, row->frequency / 1e6);
  return RYLE_OK;
}

ryle_status band_plan_sort(band_plan *self, ryle_reader_config *config) {
  self->pols = 1;
  if (!config->bands) return RYLE_OK;
  if (config->given & (RYLE_FACT_FREQUENCY | RYLE_FACT_CHANNEL_SPACING | RYLE_FACT_SIDEBAND))
    return FAIL(RYLE_INVALID, "`bands` replaces `frequency`, `channel_spacing` and `sideband`");
  ryle_bands bands;
  TRY(take_struct("bands", config->bands, &bands, sizeof bands));
  TRY(check_range("the number of bands", bands.count, 1, RYLE_READER_MAX_CHANNELS));
  TRY(check_given("bands.rows", bands.rows));
  if (bands.feeds && strcmp(bands.feeds, "xy") != 0 && strcmp(bands.feeds, "rl") != 0)
    return FAIL(RYLE_INVALID, "bands.feeds is \"%s\"; it must be xy or rl", bands.feeds);
  self->letters = bands.feeds;
  self->rows = calloc((size_t)bands.count, sizeof *self->rows);
  self->frequencies = calloc((size_t)bands.count, sizeof *self->frequencies);
  if (!self->rows || !self->frequencies) return OUT_OF_MEMORY();
  TRY(select_rows(self, config, &bands));
  qsort(self->rows, (size_t)self->row_count, sizeof *self->rows, by_frequency);
  TRY(check_pairs(self));
  self->reordered = self->pols == 2;
  for (int64_t i = 0; i < self->row_count; i++) {
    self->frequencies[i / self->pols] = self->rows[i].frequency;
    self->negates |= self->rows[i].sideband == RYLE_LOWER_SIDEBAND;
    self->reordered |= self->rows[i].channel != config->first_channel + i;
  }
  /* A rank's share of the channels would not be a run of the recorded ones. */
  config->split_receivers |= self->reordered;
  return RYLE_OK;
}

void band_plan_free(band_plan *self) {
  free(self->rows);
  free(self->frequencies);
  free(self->origins);
}

static ryle_status check_input(band_plan *self, const ryle_reader_config *config,
                               const ryle_reader_info *info, const reader_share *share) {
  int64_t channels = info->shape.channels, end = config->first_channel + channels;
  for (const ryle_band *row = self->rows; row < self->rows + self->row_count; row++)
    if (row->channel >= end)
      return FAIL(RYLE_BAD_DATA,
                  "`bands` has a row for channel %" PRId64
                  ", but the input has channels 0 to %" PRId64 "%s",
                  row->channel, end - 1,
                  strcmp(info->format, "vdif") != 0 || config->threads == RYLE_CHANNEL
                      ? ""
                      : "; `threads` tells if its threads are channels too");
  if (info->shape.polarizations == 2 && (self->pols == 2 || self->letters))
    return FAIL(RYLE_BAD_DATA, "`bands` has a column pol, but each channel of the input has both");
  if (self->row_count == channels) return RYLE_OK;
  if (share->team && share->axis == RYLE_CHANNEL)
    return FAIL(RYLE_INVALID, "ranks that share the channels need a row of `bands` for each");
  self->reordered = true;
  ryle_warn("`bands` has no row for %" PRId64 " of the input's %" PRId64
            " channels, which are left out",
            channels - self->row_count, channels);
  return RYLE_OK;
}

/* A table makes all channels of the upper sideband. Without one, they keep theirs. */
static ryle_status find_origins(band_plan *self, const ryle_reader_config *config, bool is_complex,
                                portion own) {
  int64_t count = own.count * self->pols;
  band_origin *origins = self->origins = calloc((size_t)count, sizeof *origins);
  if (!origins) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < count; i++) {
    const ryle_band *row = self->rows ? &self->rows[own.first * self->pols + i] : NULL;
    origins[i].channel = row ? row->channel - config->first_channel - own.first : i;
    origins[i].signs = config->dc_at_edge && is_complex ? ALTERNATED : 0;
    if (row && row->sideband == RYLE_LOWER_SIDEBAND)
      origins[i].signs |= is_complex ? CONJUGATED : ALTERNATED;
  }
  return RYLE_OK;
}

static void describe_channels(const band_plan *self, portion channels, ryle_reader_info *info) {
  const double *hertz = self->frequencies + channels.first;
  int64_t last = channels.count - 1;
  double step = last ? (hertz[last] - hertz[0]) / (double)last : 0;
  for (int64_t k = 1; k < last; k++)
    if (fabs(hertz[k] - hertz[0] - (double)k * step) > 1e-4 * step) step = 0;
  info->bytes_per_time *= (double)(channels.count * self->pols) / (double)info->shape.channels;
  info->shape.channels = channels.count;
  info->shape.polarizations *= self->pols;
  info->frequencies = hertz;
  info->frequency = (hertz[0] + hertz[last]) / 2;
  info->channel_spacing =
      step > 0 ? step : info->rate / (info->sample_format.type & RYLE_COMPLEX ? 1 : 2);
  info->sideband = RYLE_UPPER_SIDEBAND;
  info->unknown &= ~(uint32_t)(RYLE_FACT_FREQUENCY | RYLE_FACT_CHANNEL_SPACING);
  if (info->channel_spacing == 0) info->unknown |= RYLE_FACT_CHANNEL_SPACING;
  info->assumed &=
      ~(uint32_t)(RYLE_FACT_FREQUENCY | RYLE_FACT_CHANNEL_SPACING | RYLE_FACT_SIDEBAND);
  if (*self->feeds) info->feeds = self->feeds;
}

ryle_status band_plan_apply(band_plan *self, const ryle_reader_config *config,
                            ryle_reader_info *info, reader_share *share) {
  bool is_complex = info->sample_format.type & RYLE_COMPLEX;
  info->dc_at_edge = share->info.dc_at_edge = config->dc_at_edge && is_complex;
  if (self->rows) {
    TRY(check_input(self, config, info, share));
    if (self->letters) memcpy(self->feeds, self->letters + self->rows[0].pol, (size_t)self->pols);
    portion all = {0, self->row_count / self->pols};
    if (self->reordered) share->channels = all;
    describe_channels(self, all, info);
    describe_channels(self, share->channels, &share->info);
  }
  self->negates |= info->dc_at_edge;
  return self->reordered || self->negates ? find_origins(self, config, is_complex, share->channels)
                                          : RYLE_OK;
}
