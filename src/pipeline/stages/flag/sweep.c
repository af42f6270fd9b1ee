#include "pipeline/stages/flag/sweep.h"

#include "core/error.h"
#include "core/integers.h"

#include <math.h>

/* A burst lights the cells within APART blocks, so those prove nothing. */
enum { APART = 3, LEAST_BRIGHT_POINTS = 3, MOST_STARTS = 8, MOST_HISTORY_CELLS = 1 << 26 };
static const double LEAST_SHARE = 0.5, LEAST_CONTRAST = 0.4;

static double blocks_late(const cell_grid *grid, double dm, double hertz) {
  return delay_after_highest(&grid->stream->band, dm, hertz) / grid->block_seconds;
}

/* From 0 at a channel's top to 1 at its bottom. */
static double frequency_in(const cell_grid *grid, int64_t channel, double place) {
  const stream_info *stream = grid->stream;
  return own_frequencies(stream)[channel] +
         (0.5 - place) * stream->band.widths[stream->first_channel + channel];
}

ryle_status sweeps_open(sweeps *self, stage *owner, const cell_grid *grid, const double *dms,
                        int64_t count, double threshold) {
  int64_t channels = grid->stream->shape.channels, wanted = min64(count, MOST_SWEEPS);
  double longest = 0;
  for (int64_t i = 0; i < wanted; i++) {
    double dm = dms[wanted > 1 ? i * (count - 1) / (wanted - 1) : 0],
           *late = self->blocks[self->count];
    for (int point = 0; point < SWEEP_POINTS; point++) {
      double place = (point + 0.5) / SWEEP_POINTS * (double)channels;
      self->channels[point] = (int64_t)place;
      late[point] = blocks_late(grid, dm, frequency_in(grid, (int64_t)place, place - floor(place)));
    }
    double span = fabs(late[SWEEP_POINTS - 1] - late[0]);
    if (!(span > APART && span < 1e12)) continue;
    longest = fmax(longest, span);
    self->dms[self->count++] = dm;
  }
  self->threshold = threshold;
  self->history =
      grid->most_blocks + min64((int64_t)(2 * longest) + 64, MOST_HISTORY_CELLS / channels);
  return self->count ? stage_alloc(owner, channels * self->history, 1, (void *)&self->bright)
                     : RYLE_OK;
}

void sweeps_add(sweeps *self, const cell_grid *grid) {
  for (int64_t channel = 0; self->count && channel < grid->stream->shape.channels; channel++)
    for (int64_t block = 0; block < grid->blocks; block++) {
      const cell *own = cell_at(grid, channel, block);
      self->bright[channel * self->history + (grid->first + block) % self->history] =
          own->power > self->threshold || (own->highs && 2 * own->highs >= own->tests);
    }
}

/* 1 if it is bright, 0 if not, and -1 if it is yet to come or forgotten. */
static int brightness(const sweeps *self, const cell_grid *grid, int64_t channel, int64_t block) {
  int64_t end = grid->first + grid->blocks;
  if (block >= end || block < max64(end - self->history, 0)) return -1;
  return self->bright[channel * self->history + block % self->history];
}

/* The pulse that is at a failed cell's time, `block`, where the sweep is `late` blocks late. */
typedef struct {
  const double *points;
  int64_t channel, block;
  double late;
} track;

typedef struct {
  int known, bright;
} track_count;

static double share_of(track_count count) {
  return count.known ? (double)count.bright / count.known : 0;
}

/* Counts each cell once. It leaves out the channels that are bright at the failed cell's own time,
 * as all are in a burst. */
static track_count follow(const sweeps *self, const cell_grid *grid, const track *own,
                          int64_t shift) {
  track_count count = {0, 0};
  int64_t channel_before = -1, block_before = 0;
  for (int point = 0; point < SWEEP_POINTS; point++) {
    double ahead = own->points[point] - own->late;
    int64_t channel = self->channels[point], block = own->block + (int64_t)floor(ahead) + shift;
    if (fabs(ahead) < APART || (channel == channel_before && block == block_before)) continue;
    channel_before = channel;
    block_before = block;
    int first = brightness(self, grid, channel, block);
    int second = brightness(self, grid, channel, block + 1);
    if (first < 0 || second < 0) continue;
    bool at_once = channel != own->channel && brightness(self, grid, channel, own->block) == 1;
    count.known++;
    count.bright += (first || second) && (shift || !at_once);
  }
  return count;
}

/* Some way off on each side, it must be dark. `smear` is the blocks that a channel's own sweep
 * takes.
 */
static bool is_pulse(const sweeps *self, const cell_grid *grid, const track *own, double smear) {
  track_count on = follow(self, grid, own, 0);
  if (on.bright < LEAST_BRIGHT_POINTS || share_of(on) < LEAST_SHARE) return false;
  for (int64_t side = -1; side <= 1; side += 2) {
    double least = 1;
    for (int64_t steps = 1; steps <= 3; steps++)
      least =
          fmin(least,
               share_of(follow(self, grid, own, side * ((int64_t)smear + APART * steps * steps))));
    if (share_of(on) - least < LEAST_CONTRAST) return false;
  }
  return true;
}

bool sweeps_spare(const sweeps *self, const cell_grid *grid, int64_t channel, int64_t block) {
  for (int64_t i = 0; i < self->count; i++) {
    double top = blocks_late(grid, self->dms[i], frequency_in(grid, channel, 0));
    double smear = blocks_late(grid, self->dms[i], frequency_in(grid, channel, 1)) - top;
    if (!(smear >= 0 && smear < 1e12)) continue;
    int steps = (int)fmin(ceil(smear), MOST_STARTS);
    for (int step = 0; step <= steps; step++) {
      track own = {self->blocks[i], channel, grid->first + block,
                   top + smear * step / fmax(steps, 1)};
      if (is_pulse(self, grid, &own, smear)) return true;
    }
  }
  return false;
}
