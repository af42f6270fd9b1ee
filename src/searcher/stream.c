/* A searcher's stream: its calls, and the past that it keeps. */
#include "core/block.h"
#include "core/integers.h"
#include "searcher/block.h"

#include <stdlib.h>

static void place_ring(search_ring *ring, int number, int64_t valid_times) {
  ring->position = (int64_t)(number - 1) * ring->times;
  ring->head = (int)(ring->position % ring->length);
  ring->valid_times = (int)(valid_times / ring->decimation);
  int64_t reach = ring->length - ring->times - RYLE_SEARCH_RECALL + boxcar_width(ring->widths - 1);
  ring->live_since = (int)max64(number - divide_up(reach, ring->times), 1);
}

ryle_status ryle_searcher_run(ryle_searcher *searcher, ryle_stream stream,
                              const ryle_searcher_args *args) {
  ryle_searcher_args ours;
  TRY(check_given("searcher", searcher));
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_buffer("samples", ours.samples));
  TRY(complete_times(searcher->problem.times, 0, &ours.times));
  if (searcher->ended)
    return FAIL(RYLE_INVALID, "a short call has ended the stream; reset the searcher first");
  search_call call = searcher->call;
  if (call.threshold == 0 || ours.series) TRY(check_buffer("series", ours.series));
  if (call.threshold > 0) {
    TRY(check_buffer("boxcars", ours.boxcars));
    TRY(check_buffer("boxcar_count", ours.boxcar_count));
    TRY(ryle_fill(searcher->device, stream, ours.boxcar_count, 0, sizeof *ours.boxcar_count));
  }
  call.number = ++searcher->call.number;
  call.samples = ours.samples;
  call.series = ours.series;
  call.boxcars = (found_boxcar *)ours.boxcars;
  call.boxcar_count = ours.boxcar_count;
  searcher->ended = ours.times < call.times;
  for (int i = 0; i < MOST_RINGS; i++)
    if (searcher->rings[i].length) place_ring(&searcher->rings[i], call.number, ours.times);
  return searcher->variant->run(searcher->state, stream, &call, searcher->rings);
}

static ryle_status read_channels(const ryle_searcher *searcher, ryle_stream stream,
                                 const search_ring *ring, int64_t beam, const int64_t *lags,
                                 int64_t first, int64_t times, int8_t *samples) {
  int64_t channels = searcher->problem.channels;
  for (int64_t channel = 0; channel < channels; channel++, samples += times) {
    const signed char *row = ring_row(ring, beam * channels + channel);
    int start = ring_index(ring, (int)(first - ring->position - lags[channel]));
    int64_t before_wrap = min64(times, ring->length - start);
    TRY(ryle_download(searcher->device, stream, samples, row + start, before_wrap));
    if (before_wrap < times)
      TRY(ryle_download(searcher->device, stream, samples + before_wrap, row, times - before_wrap));
  }
  return ryle_stream_finish(searcher->device, stream);
}

ryle_status ryle_searcher_read(const ryle_searcher *searcher, ryle_stream stream, int64_t beam,
                               int64_t trial, int64_t first, int64_t times, int8_t *samples) {
  TRY(check_given("searcher", searcher));
  const search_problem *problem = &searcher->problem;
  TRY(check_range("beam", beam, 0, problem->beams - 1));
  TRY(check_range("trial", trial, 0, problem->trial_count - 1));
  TRY(check_given("samples", samples));
  const search_ring *ring = &searcher->rings[ring_number(&problem->trials[trial])];
  int64_t end = ring->position + ring->valid_times;
  TRY(check_range("first", first, ring->position - RYLE_SEARCH_RECALL, end - 1));
  TRY(check_range("times", times, 1, end - first));
  int64_t *lags = malloc((size_t)problem->channels * sizeof *lags);
  if (!lags) return OUT_OF_MEMORY();
  trial_lags(problem, trial, lags);
  ryle_status status = read_channels(searcher, stream, ring, beam, lags, first, times, samples);
  free(lags);
  return status;
}

ryle_status ryle_searcher_reset(ryle_searcher *searcher, ryle_stream stream) {
  TRY(check_given("searcher", searcher));
  ryle_device *device = searcher->device;
  search_call *call = &searcher->call;
  int64_t rows = (int64_t)call->beams * call->channels;
  int64_t series = (int64_t)call->beams * call->trials;
  call->number = 0;
  searcher->ended = false;
  for (search_ring *ring = searcher->rings; ring < searcher->rings + MOST_RINGS; ring++) {
    ring->position = ring->head = ring->valid_times = 0;
    if (ring->length)
      TRY(ryle_fill(device, stream, ring->samples, 0, rows * (ring->length + RING_MIRROR)));
  }
  TRY(ryle_fill(device, stream, call->last_live, 0, rows * (int64_t)sizeof *call->last_live));
  if (call->threshold == 0) return RYLE_OK;
  return ryle_fill(device, stream, call->noise, 0, series * WIDTHS * (int64_t)sizeof *call->noise);
}
