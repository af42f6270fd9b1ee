/* Visibilities as plain sums: [integration][channel][baseline][pol][pol]. */
#include "pipeline/visibility_sink.h"

#include <ryle/output.h>

#include <string.h>

enum { THREADED_BASELINES = 256 };

typedef struct {
  ryle_npy *npy, *counts_npy;
  bool exact; /* sums of the input's own integers, which single precision would round */
  void *row;
  int64_t *counts;
} npy_state;

static ryle_status create(sink_context *sink) {
  npy_state *state = sink->state;
  const front_end *front = sink->front;
  const visibilities *view = &sink->view;
  state->exact = !front->channelizer.bank.filter && ryle_format_is_integer(front->output.format);
  int64_t pols = front->output.shape.polarizations;
  int64_t values = view->channels * view->baselines * view->products;
  TRY(ryle_alloc(front->cpu, values * (state->exact ? 16 : 8), &state->row));
  const int64_t shape[] = {view->channels, view->baselines, pols, pols};
  TRY(ryle_npy_create(sink->path, front->job.replace, state->exact ? RYLE_CF64 : RYLE_CF32, 4,
                      shape, &state->npy));
  const char *counts_path = sink->counts_path;
  if (!counts_path) return RYLE_OK;
  if (!strcmp(counts_path, sink->path))
    return FAIL(RYLE_INVALID, "%s is named for both the sums and the counts", counts_path);
  TRY(ryle_alloc(front->cpu, values * 8, (void **)&state->counts));
  return ryle_npy_create(counts_path, front->job.replace, RYLE_I64, 4, shape, &state->counts_npy);
}

static void fill_channel(const npy_state *state, visibilities *view, int64_t channel) {
  double complex *wide = state->row;
  float complex *narrow = state->row;
  int64_t index = channel * view->baselines * view->products;
  tally seen = {0};
  for (int64_t hi = 0; hi < view->input->shape.receivers; hi++)
    for (int64_t lo = 0; lo <= hi; lo++) {
      baseline_sums baseline = visibilities_at(view, channel, lo, hi, &seen);
      for (int64_t product = 0; product < view->products; product++, index++) {
        if (state->counts) state->counts[index] = baseline.counts[product];
        if (state->exact)
          wide[index] = baseline.sums[product];
        else
          narrow[index] = (float complex)baseline.sums[product];
      }
    }
  visibilities_add_tally(view, seen);
}

static ryle_status write_integration(sink_context *sink) {
  npy_state *state = sink->state;
  visibilities *view = &sink->view;
#pragma omp parallel for if (view->baselines >= THREADED_BASELINES)
  for (int64_t channel = 0; channel < view->channels; channel++) fill_channel(state, view, channel);
  if (state->counts) TRY(ryle_npy_append(state->counts_npy, state->counts, 1));
  return ryle_npy_append(state->npy, state->row, 1);
}

static ryle_status close_file(sink_context *sink, ryle_status status) {
  npy_state *state = sink->state;
  ryle_free(sink->front->cpu, state->row);
  ryle_free(sink->front->cpu, state->counts);
  return ryle_npy_close(state->npy, ryle_npy_close(state->counts_npy, status));
}

const visibility_sink npy_sink = {".npy", sizeof(npy_state), create, write_integration, close_file};
