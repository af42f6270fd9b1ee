#include "pipeline/stages/flag/sparing.h"

#include "core/error.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_BLOCKS = 63, LEVEL_BLOCKS = 256, RECORD_BLOCKS = 4096 };

/* Where more blocks than this fail, sparing some would fold interference into a pulse. */
static const double MOST_FAILED_SHARE = 0.1;

/* In scatters: the power of a bright cell, and the most by which one block pulls a level. */
static const double BRIGHT = 4, PULL = 2;

ryle_status sparing_open(sparing *self, stage *owner, const double *dms, const double *periods,
                         int64_t count) {
  cell_grid *grid = &self->grid;
  int64_t channels = grid->stream->shape.channels, series = channels * self->inputs;
  TRY(stage_alloc(owner, channels * grid->most_blocks, sizeof(cell), (void *)&grid->cells));
  TRY(stage_alloc(owner, series, sizeof *self->levels, (void *)&self->levels));
  TRY(stage_alloc(owner, series, sizeof *self->seen, (void *)&self->seen));
  TRY(stage_alloc(owner, channels, sizeof *self->records, (void *)&self->records));
  TRY(sweeps_open(&self->tracks, owner, grid, dms, count,
                  1 + BRIGHT * self->scatter / sqrt((double)self->inputs)));
  if (!periods) return RYLE_OK;
  self->pulsar_count = count;
  TRY(stage_alloc(owner, count, sizeof *self->pulsars, (void *)&self->pulsars));
  for (int64_t i = 0; i < count; i++)
    TRY(recurrence_open(&self->pulsars[i], owner, grid, dms[i], periods[i]));
  return RYLE_OK;
}

static bool was_measured(ryle_flagger_finding found) {
  return found.power > 0 && isfinite(found.power);
}

static int by_size(const void *a, const void *b) {
  return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The median of blocks from all over the first call. */
static void start_level(sparing *self, int64_t series, const ryle_flagger_finding *findings) {
  float powers[FIRST_BLOCKS];
  int64_t blocks = self->grid.blocks, wanted = min64(blocks, FIRST_BLOCKS);
  int count = 0;
  for (int64_t i = 0; i < wanted; i++)
    if (was_measured(findings[i * blocks / wanted]))
      powers[count++] = findings[i * blocks / wanted].power;
  qsort(powers, (size_t)count, sizeof *powers, by_size);
  self->levels[series] = count ? powers[count / 2] : 0;
  self->seen[series] = count;
}

/* Returns whether the test by power changed a finding. */
static bool add_series(sparing *self, int64_t series, ryle_flagger_finding *findings) {
  cell *cells = self->grid.cells + series / self->inputs * self->grid.blocks;
  if (!self->seen[series]) start_level(self, series, findings);
  float level = self->levels[series], pull = (float)(PULL * self->scatter);
  bool changed = false;
  for (int64_t block = 0; block < self->grid.blocks; block++) {
    if (!was_measured(findings[block])) continue;
    if (level == 0) level = findings[block].power;
    float power = findings[block].power / level, excess = power - 1;
    if (self->sigma != 0) {
      int side = fabsf(excess) <= self->sigma * self->scatter ? 0 : excess < 0 ? -1 : 1;
      changed |= !side != !findings[block].side;
      findings[block].side = side;
    }
    /* A short pulse is dispersed into a steady whistle, whose kurtosis is low. */
    if (findings[block].side < 0 && excess > BRIGHT * self->scatter) findings[block].side = 1;
    self->seen[series] += self->seen[series] < LEVEL_BLOCKS;
    level += level *
             (excess > pull    ? pull
              : excess < -pull ? -pull
                               : excess) /
             (float)self->seen[series];
    cells[block].power += (power - cells[block].power) / (float)++cells[block].tests;
    cells[block].highs += findings[block].side > 0;
  }
  self->levels[series] = level;
  return changed;
}

static bool is_pulse(const sparing *self, int64_t channel, int64_t block) {
  for (int64_t i = 0; i < self->pulsar_count; i++)
    if (recurrence_spares(&self->pulsars[i], &self->grid, channel, block)) return true;
  return sweeps_spare(&self->tracks, &self->grid, channel, block);
}

/* Leaves `highs` only in the cells that are spared, and returns whether there is any. */
static bool spare_channel(sparing *self, int64_t channel) {
  cell *cells = self->grid.cells + channel * self->grid.blocks;
  channel_record *record = &self->records[channel];
  bool spared = false;
  if (record->tests > RECORD_BLOCKS * (double)self->inputs)
    *record = (channel_record){record->tests / 2, record->failures / 2};
  for (int64_t block = 0; block < self->grid.blocks; block++) {
    record->tests += cells[block].tests;
    if (cells[block].highs && !is_pulse(self, channel, block)) {
      record->failures += cells[block].highs;
      cells[block].highs = 0;
    }
    spared |= cells[block].highs != 0;
  }
  return spared && record->failures <= MOST_FAILED_SHARE * record->tests;
}

bool sparing_judge(sparing *self, ryle_flagger_finding *findings, int64_t blocks,
                   uint8_t *verdicts) {
  cell_grid *grid = &self->grid;
  int64_t channels = grid->stream->shape.channels;
  bool changed = false;
  grid->first += grid->blocks;
  grid->blocks = blocks;
  for (int64_t i = 0; i < channels * blocks; i++) grid->cells[i] = (cell){0};
  for (int64_t series = 0; series < channels * self->inputs; series++)
    changed |= add_series(self, series, findings + series * blocks);
  sweeps_add(&self->tracks, grid);
  for (int64_t i = 0; i < self->pulsar_count; i++) recurrence_add(&self->pulsars[i], grid);
  for (int64_t channel = 0; channel < channels; channel++) {
    bool spares = spare_channel(self, channel);
    changed |= spares;
    for (int64_t series = channel * self->inputs; series < (channel + 1) * self->inputs; series++)
      for (int64_t block = 0; block < blocks; block++) {
        ryle_flagger_finding found = findings[series * blocks + block];
        bool spared =
            spares && found.side > 0 && was_measured(found) && cell_at(grid, channel, block)->highs;
        verdicts[series * blocks + block] = found.side && !spared;
      }
  }
  return changed;
}
