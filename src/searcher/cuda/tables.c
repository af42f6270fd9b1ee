/* Lays out the rows of a batch, and cuts the work on them into thread blocks. */
#include "searcher/cuda/tables.h"

#include "core/error.h"
#include "core/integers.h"

#include <stdlib.h>
#include <string.h>

enum { SECTOR_ELEMENTS = 4 };

/* The tables in host memory. */
typedef struct {
  const search_problem *problem;
  const trial_batch *batch;
  batch_tables tables;
  int64_t steps, row_count, group_count;
} builder;

static int64_t quarter_of(const search_problem *problem, const trial_batch *batch) {
  return (problem->times >> batch->ring) / 4;
}

/* Rows start at multiples of GRANULE in time and in memory, so that stores fill whole lines. */
static int64_t row_elements(const subband_row *row, int64_t quarter) {
  return round_up(round_up(row->most_lag, GRANULE) + quarter - row->least_lag, GRANULE);
}

int64_t count_elements(const search_problem *problem, const trial_batch *batch) {
  int64_t elements = 0;
  for (int32_t r = 0; r < batch->first_rows[problem->subbands]; r++)
    elements += row_elements(&batch->rows[r], quarter_of(problem, batch));
  return elements;
}

static void place_rows(builder *b) {
  int64_t quarter = quarter_of(b->problem, b->batch);
  for (int64_t r = 0; r < b->row_count; r++) {
    const subband_row *row = &b->batch->rows[r];
    int before = (int)round_up(row->most_lag, GRANULE);
    b->tables.layouts[r] = (row_layout){.origin = (int)b->tables.elements + before,
                                        .first_time = -before,
                                        .end_time = (int)quarter - row->least_lag};
    b->tables.elements += row_elements(row, quarter);
  }
}

/* Widens the ranges of the offsets to take a row in, unless a block could not load that much. */
static bool admit_row(const subband_row *row, int32_t *least, int32_t *most) {
  for (int i = 0; i < ROW_CHANNELS; i++)
    if (round_up(max64(most[i], row->offsets[i]), 4) - min64(least[i], row->offsets[i]) >
        ROW_SPREAD)
      return false;
  for (int i = 0; i < ROW_CHANNELS; i++) {
    least[i] = (int32_t)min64(least[i], row->offsets[i]);
    most[i] = (int32_t)max64(most[i], row->offsets[i]);
  }
  return true;
}

/* Returns the row after the group. */
static int32_t add_group(builder *b, int64_t subband, int32_t first_row) {
  const subband_row *rows = b->batch->rows;
  int32_t least[ROW_CHANNELS], most[ROW_CHANNELS], end = first_row + 1;
  memcpy(least, rows[first_row].offsets, sizeof least);
  memcpy(most, least, sizeof most);
  while (end < b->batch->first_rows[subband + 1] && admit_row(&rows[end], least, most)) end++;
  row_group *group = &b->tables.groups[b->group_count++];
  *group = (row_group){.first_row = first_row, .rows = end - first_row};
  for (int i = 0; i < ROW_CHANNELS; i++) {
    int64_t channel = subband_start(b->problem, subband) + i;
    bool exists = channel < subband_start(b->problem, subband + 1);
    group->channels[i] = exists ? b->problem->by_frequency[channel].index : -1;
    group->lags[i] = (int)round_up(most[i], 4);
    for (int32_t r = first_row; r < end; r++)
      b->tables.layouts[r].starts[i] = (unsigned char)(group->lags[i] - rows[r].offsets[i]);
  }
  return end;
}

/* A job for each tile of time in which a group has a row. Without `jobs`, it only counts them. */
static int64_t list_jobs(const builder *b, row_job *jobs) {
  int64_t count = 0;
  int tile = 32 * ROW_RUNS;
  for (int g = 0; g < b->group_count; g++) {
    const row_group *group = &b->tables.groups[g];
    const row_layout *rows = &b->tables.layouts[group->first_row];
    for (int time = INT32_MIN;; time += tile, count++) {
      int next = INT32_MAX;
      for (int r = 0; r < group->rows; r++)
        if (rows[r].end_time > time) next = (int)min64(next, max64(rows[r].first_time, time));
      if (next == INT32_MAX) break;
      time = next;
      if (jobs) jobs[count] = (row_job){g, time};
    }
  }
  return count;
}

/* Lists the granules that a tile needs of one sub-band, and the place of each trial among them.
 * Returns the granules that the stage then holds, which may be more than fit. */
static int stage_subband(const builder *b, trial_tile tile, int64_t subband, int used,
                         int *granules, unsigned short *places) {
  const row_use *uses = &b->batch->uses[tile.first_trial * b->problem->subbands + subband];
  int64_t pitch = b->problem->subbands;
  bool placed[TILE_TRIALS] = {0};
  for (int i = 0; i < tile.trials; i++) {
    if (placed[i]) continue;
    int32_t row = uses[i * pitch].row, least = uses[i * pitch].lag, most = least;
    for (int j = i; j < tile.trials; j++) {
      if (uses[j * pitch].row != row) continue;
      least = (int32_t)min64(least, uses[j * pitch].lag);
      most = (int32_t)max64(most, uses[j * pitch].lag);
    }
    int origin = b->tables.layouts[row].origin, first = (origin - most) & -SECTOR_ELEMENTS;
    int count = (int)divide_up(origin - least + 32 * SUM_RUNS - first, GRANULE);
    if (used + count > STAGE_GRANULES) return used + count;
    for (int j = i; j < tile.trials; j++) {
      if (uses[j * pitch].row != row) continue;
      int slot = j % SUM_WARPS * WARP_TRIALS + j / SUM_WARPS;
      places[slot * SUBBANDS_IN_STEP + subband % SUBBANDS_IN_STEP] =
          (unsigned short)(used * GRANULE + origin - uses[j * pitch].lag - first);
      placed[j] = true;
    }
    for (int g = 0; g < count; g++) granules[used++] = first + g * GRANULE;
  }
  return used;
}

static int64_t tile_granules(const builder *b) { return b->steps * STAGE_GRANULES; }

static int64_t tile_places(const builder *b) { return b->steps * SUBBANDS_IN_STEP * TILE_TRIALS; }

static bool fill_tile(const builder *b, trial_tile tile, int *granules, unsigned short *places) {
  memset(granules, -1, (size_t)tile_granules(b) * sizeof *granules);
  memset(places, 0, (size_t)tile_places(b) * sizeof *places);
  for (int64_t step = 0; step < b->steps; step++)
    for (int i = 0, used = 0; i < SUBBANDS_IN_STEP; i++) {
      used = stage_subband(b, tile, step * SUBBANDS_IN_STEP + i, used,
                           granules + step * STAGE_GRANULES,
                           places + step * (tile_places(b) / b->steps));
      if (used > STAGE_GRANULES) return false;
    }
  return true;
}

/* Each tile takes as many trials as a stage has room for. One always fits. */
static ryle_status add_tile(builder *b, int *first_trial) {
  batch_tables *tables = &b->tables;
  size_t count = (size_t)++tables->tile_count;
  void *granules = realloc(tables->granules, count * (size_t)tile_granules(b) * sizeof(int));
  if (granules) tables->granules = granules;
  void *places = realloc(tables->places, count * (size_t)tile_places(b) * sizeof(short));
  if (places) tables->places = places;
  if (!granules || !places) return OUT_OF_MEMORY();
  trial_tile tile = {*first_trial, (int)min64(TILE_TRIALS, b->batch->trials - *first_trial)};
  while (!fill_tile(b, tile, tables->granules + (count - 1) * (size_t)tile_granules(b),
                    tables->places + (count - 1) * (size_t)tile_places(b)))
    tile.trials -= (int)divide_up(tile.trials, 8);
  tables->tiles[count - 1] = tile;
  *first_trial += tile.trials;
  return RYLE_OK;
}

static ryle_status build(builder *b) {
  batch_tables *tables = &b->tables;
  tables->layouts = calloc((size_t)b->row_count, sizeof *tables->layouts);
  tables->groups = calloc((size_t)b->row_count, sizeof *tables->groups);
  tables->tiles = calloc((size_t)b->batch->trials, sizeof *tables->tiles);
  if (!tables->layouts || !tables->groups || !tables->tiles) return OUT_OF_MEMORY();
  place_rows(b);
  for (int64_t subband = 0; subband < b->problem->subbands; subband++)
    for (int32_t row = b->batch->first_rows[subband]; row < b->batch->first_rows[subband + 1];)
      row = add_group(b, subband, row);
  tables->job_count = list_jobs(b, NULL);
  tables->jobs = calloc((size_t)tables->job_count + 1, sizeof *tables->jobs);
  if (!tables->jobs) return OUT_OF_MEMORY();
  list_jobs(b, tables->jobs);
  for (int trial = 0; trial < b->batch->trials;) TRY(add_tile(b, &trial));
  return RYLE_OK;
}

static ryle_status upload(ryle_device *device, const builder *b, batch_tables *to, int64_t *held) {
  const batch_tables *from = &b->tables;
  int64_t tiles = to->tile_count = from->tile_count;
  to->job_count = from->job_count;
  to->elements = from->elements;
  TRY(allocate_copy(device, from->jobs, from->job_count, sizeof *to->jobs, &to->jobs, held));
  TRY(allocate_copy(device, from->groups, b->group_count, sizeof *to->groups, &to->groups, held));
  TRY(allocate_copy(device, from->layouts, b->row_count, sizeof *to->layouts, &to->layouts, held));
  TRY(allocate_copy(device, from->tiles, tiles, sizeof *to->tiles, &to->tiles, held));
  TRY(allocate_copy(device, from->granules, tiles * tile_granules(b), sizeof *to->granules,
                    &to->granules, held));
  return allocate_copy(device, from->places, tiles * tile_places(b), sizeof *to->places,
                       &to->places, held);
}

ryle_status batch_tables_from(ryle_device *device, const search_problem *problem,
                              const trial_batch *batch, batch_tables *tables, int64_t *held_bytes) {
  builder b = {problem, batch, .steps = max64(problem->subbands / SUBBANDS_IN_STEP, 1),
               .row_count = batch->first_rows[problem->subbands]};
  *tables = (batch_tables){
      .first_trial = batch->first_trial, .trials = batch->trials, .ring = batch->ring};
  ryle_status status = build(&b);
  if (!status) status = upload(device, &b, tables, held_bytes);
  void *arrays[] = {b.tables.jobs,  b.tables.groups,   b.tables.layouts,
                    b.tables.tiles, b.tables.granules, b.tables.places};
  for (int i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  return status;
}

void batch_tables_free(ryle_device *device, batch_tables *tables) {
  void *arrays[] = {tables->jobs,  tables->groups,   tables->layouts,
                    tables->tiles, tables->granules, tables->places};
  for (int i = 0; i < COUNT_OF(arrays); i++) ryle_free(device, arrays[i]);
}
