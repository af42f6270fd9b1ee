/* Making and describing a searcher. */
#include "core/block.h"
#include "core/integers.h"
#include "searcher/block.h"

#include <stdlib.h>

static const int64_t MOST_BOXCARS = 1 << 22;

static ryle_status allocate_rings(ryle_searcher *searcher, const int32_t *reaches) {
  const search_problem *problem = &searcher->problem;
  int64_t segments = 0;
  for (int64_t i = 0; i < problem->trial_count; i++) {
    search_ring *ring = &searcher->rings[ring_number(&problem->trials[i])];
    ring->decimation = (int)problem->trials[i].decimation;
    ring->times = (int)problem->times / ring->decimation;
    int64_t past = round_up(reaches[i] + RYLE_SEARCH_RECALL, RYLE_SEARCH_TIME_STEP);
    ring->length = (int)max64(ring->length, ring->times + past);
    segments += problem->beams * ring->times / SEGMENT;
  }
  if (problem->threshold > 0) searcher->call.max_boxcars = (int)min64(2 * segments, MOST_BOXCARS);
  for (search_ring *ring = searcher->rings; ring < searcher->rings + MOST_RINGS; ring++) {
    if (!ring->length) continue;
    while (ring->widths < WIDTHS &&
           boxcar_width(ring->widths) * ring->decimation <= problem->widest)
      ring->widths++;
    TRY(allocate_zeros(searcher->device, problem->beams * problem->channels,
                       (size_t)ring->length + RING_MIRROR, &ring->samples, &searcher->held_bytes));
  }
  return RYLE_OK;
}

static ryle_status allocate(ryle_searcher *searcher, int32_t *reaches) {
  const search_problem *problem = &searcher->problem;
  ryle_device *device = searcher->device;
  search_call *call = &searcher->call;
  int64_t *held = &searcher->held_bytes, series = problem->beams * problem->trial_count;
  if (!reaches) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < problem->trial_count; i++) reaches[i] = trial_reach(problem, i);
  TRY(allocate_rings(searcher, reaches));
  TRY(allocate_zeros(device, problem->beams * problem->channels, sizeof *call->last_live,
                     &call->last_live, held));
  if (problem->threshold == 0) return RYLE_OK;
  TRY(allocate_copy(device, reaches, problem->trial_count, sizeof *reaches, &call->reaches, held));
  TRY(allocate_zeros(device, series * KEPT_SUMS, sizeof *call->past_sums, &call->past_sums, held));
  return allocate_zeros(device, series * WIDTHS, sizeof *call->noise, &call->noise, held);
}

static ryle_status prepare(ryle_searcher *searcher, const ryle_searcher_config *config) {
  const search_problem *problem = &searcher->problem;
  const variant_traits *chosen;
  TRY(search_problem_from(config, &searcher->problem));
  TRY(choose_variant(&searcher_variants, searcher->device, problem, config->variant, &chosen));
  searcher->call = (search_call){.beams = (int)problem->beams,
                                 .channels = (int)problem->channels,
                                 .times = (int)problem->times,
                                 .trials = (int)problem->trial_count,
                                 .threshold = (float)problem->threshold};
  int32_t *reaches = malloc((size_t)problem->trial_count * sizeof *reaches);
  ryle_status status = allocate(searcher, reaches);
  free(reaches);
  TRY(status);
  searcher->variant = (const searcher_variant *)chosen;
  TRY(searcher->variant->create(searcher->device, problem, &searcher->state,
                                &searcher->held_bytes));
  return ryle_stream_finish(searcher->device, NULL);
}

ryle_status ryle_searcher_create(ryle_device *device, const ryle_searcher_config *config,
                                 ryle_searcher **searcher) {
  ryle_searcher_config ours;
  TRY(begin_create("searcher", searcher, sizeof **searcher, device, config, &ours, sizeof ours));
  (*searcher)->device = device;
  ryle_status status = prepare(*searcher, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_searcher_destroy(*searcher);
  *searcher = NULL;
  return status;
}

void ryle_searcher_destroy(ryle_searcher *searcher) {
  if (!searcher) return;
  if (searcher->state) searcher->variant->destroy(searcher->state);
  const search_call *call = &searcher->call;
  void *arrays[] = {call->last_live, (void *)call->reaches, call->past_sums, call->noise};
  for (int i = 0; i < COUNT_OF(arrays); i++) ryle_free(searcher->device, arrays[i]);
  for (int i = 0; i < MOST_RINGS; i++) ryle_free(searcher->device, searcher->rings[i].samples);
  search_problem_free(&searcher->problem);
  free(searcher);
}

ryle_status ryle_searcher_describe(const ryle_searcher *searcher, ryle_searcher_info *info) {
  TRY(check_given("searcher", searcher));
  const search_problem *problem = &searcher->problem;
  int64_t times = problem->beams * problem->times;
  ryle_searcher_info ours = {.variant = searcher->variant->traits.name,
                             .trials = problem->trials,
                             .trial_count = problem->trial_count,
                             .sample_bytes = times * problem->channels,
                             .series_bytes =
                                 times * problem->trial_count * (int64_t)sizeof(int32_t),
                             .max_boxcars = searcher->call.max_boxcars,
                             .scratch_bytes = searcher->held_bytes};
  return give_struct("info", info, &ours, sizeof ours);
}

ryle_status ryle_searcher_lags(const ryle_searcher *searcher, int64_t trial, int64_t *lags) {
  TRY(check_given("searcher", searcher));
  TRY(check_range("trial", trial, 0, searcher->problem.trial_count - 1));
  TRY(check_given("lags", lags));
  trial_lags(&searcher->problem, trial, lags);
  return RYLE_OK;
}

double ryle_searcher_false_alarms(const ryle_searcher *searcher, int64_t times) {
  return searcher ? expected_false_alarms(&searcher->problem, times) : 0;
}

bool ryle_searcher_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&searcher_variants, device, index, info);
}
