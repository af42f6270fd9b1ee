#include "pipeline/stages/flag/recurrence.h"

#include "core/error.h"

#include <math.h>

enum { LEAST_BINS = 8, MOST_BINS = 256, ROUNDS = 3 };

/* A phase recurs if it fails this many sigma more often than the others, and twice as often, and in
 * this share of the turns. */
static const double SIGMAS = 4, LEAST_SHARE_OF_TURNS = 0.1;

/* With fewer blocks in a turn, every phase may fail. */
static const double FEW_BLOCKS = 4;

/* A cell that is both this many sigma and this many times above the others of its phase is a burst
 * that fell on the pulse. */
static const double OUTLIER_SIGMAS = 4, OUTLIER_FACTOR = 4;

ryle_status recurrence_open(recurrence *self, stage *owner, const cell_grid *grid, double dm,
                            double period) {
  const stream_info *stream = grid->stream;
  self->period = period;
  self->bin_count = (int64_t)fmin(fmax(2 * period / grid->block_seconds, LEAST_BINS), MOST_BINS);
  TRY(stage_alloc(owner, stream->shape.channels, sizeof *self->delays, (void *)&self->delays));
  for (int64_t k = 0; k < stream->shape.channels; k++)
    self->delays[k] = delay_after_highest(&stream->band, dm, own_frequencies(stream)[k]);
  return stage_alloc(owner, self->bin_count, sizeof *self->bins, (void *)&self->bins);
}

static phase_bin *bin_of(const recurrence *self, const cell_grid *grid, int64_t channel,
                         int64_t block) {
  double turns =
      self->phase + ((double)block * grid->block_seconds - self->delays[channel]) / self->period;
  return &self->bins[(int64_t)((turns - floor(turns)) * (double)self->bin_count) % self->bin_count];
}

static void rank(double most[2], double failures) {
  most[1] = fmax(most[1], fmin(most[0], failures));
  most[0] = fmax(most[0], failures);
}

/* Turns go by the time of arrival, in which a burst is one event, however many channels it has. */
static void count_cells(recurrence *self, const cell_grid *grid) {
  for (int64_t block = 0; block < grid->blocks; block++) {
    int64_t turn =
        1 + (int64_t)((double)(grid->first + block) * grid->block_seconds / self->period);
    for (int64_t channel = 0; channel < grid->stream->shape.channels; channel++) {
      const cell *own = cell_at(grid, channel, block);
      phase_bin *bin = bin_of(self, grid, channel, block);
      if (!own->tests) continue;
      if (turn > bin->turn) {
        rank(bin->most, bin->latest);
        bin->turn = turn;
        bin->latest = 0;
        bin->turns++;
      }
      bin->tests += own->tests;
      if (!own->highs) continue;
      double size = log((double)own->power);
      bin->failures += own->highs;
      bin->latest += own->highs;
      bin->cells++;
      bin->logs += size;
      bin->squares += size * size;
    }
  }
}

/* The worst turn does not count, and the next worst tells how many failures make one event. */
static bool recurs(const phase_bin *bin, double usual_rate, bool short_turn) {
  double most[2] = {bin->most[0], bin->most[1]};
  rank(most, bin->latest);
  double failures = bin->failures - most[0], event = most[1], usual = usual_rate * bin->tests;
  if (failures < 2 * event || failures < LEAST_SHARE_OF_TURNS * bin->turns * event || event == 0)
    return false;
  if (short_turn && failures > bin->tests / 8) return true;
  return failures > 2 * usual && failures - usual >= SIGMAS * sqrt(event * (usual + event / 4));
}

static double limit_of(const phase_bin *bin) {
  if (!bin->recurs) return 0;
  double mean = bin->logs / bin->cells;
  double deviation = sqrt(fmax(bin->squares / bin->cells - mean * mean, 0));
  return exp(mean + fmax(OUTLIER_SIGMAS * deviation, log(OUTLIER_FACTOR)));
}

void recurrence_add(recurrence *self, const cell_grid *grid) {
  int64_t count = self->bin_count;
  count_cells(self, grid);
  /* Each round takes the usual rate from the phases that the one before left. */
  for (int round = 0; round < ROUNDS; round++) {
    double tests = 0, failures = 0;
    for (int64_t i = 0; i < count; i++) {
      if (round && self->bins[i].recurs) continue;
      tests += self->bins[i].tests;
      failures += self->bins[i].failures;
    }
    for (int64_t i = 0; i < count; i++)
      self->bins[i].recurs = recurs(&self->bins[i], tests > 0 ? failures / tests : 0,
                                    self->period < FEW_BLOCKS * grid->block_seconds);
  }
  for (int64_t i = 0; i < count; i++) /* the neighbours hold the pulse's wings */
    self->bins[i].limit =
        fmax(limit_of(&self->bins[i]), fmax(limit_of(&self->bins[(i + 1) % count]),
                                            limit_of(&self->bins[(i + count - 1) % count])));
}

bool recurrence_spares(const recurrence *self, const cell_grid *grid, int64_t channel,
                       int64_t block) {
  return cell_at(grid, channel, block)->power < bin_of(self, grid, channel, block)->limit;
}
