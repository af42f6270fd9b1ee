/* Visibilities as plain sums: [integration][channel][baseline][pol][pol]. */
#include "core/integers.h"
#include "formats/npy_output.h"
#include "pipeline/visibility_sink.h"

#include <string.h>

/* An integration is converted and written in pieces of whole channels. */
enum { THREADED_BASELINES = 256, PIECE_VALUES = 1 << 20 };

typedef struct {
  ryle_npy *npy, *counts_npy;
  bool exact; /* sums of the input's own integers, which single precision would round */
  int64_t piece_channels;
  void *piece;
  int64_t *counts;
} npy_state;

static ryle_status create(sink_context *sink) {
  npy_state *state = sink->state;
  const front_end *front = sink->front;
  const visibilities *view = &sink->view;
  state->exact = !front->channelizer.bank.filter && ryle_format_is_integer(front->output.format);
  int64_t pols = front->output.shape.polarizations;
  int64_t channel_values = view->baselines * view->products;
  state->piece_channels = min64(divide_up(PIECE_VALUES, channel_values), view->channels);
  int64_t values = state->piece_channels * channel_values;
  TRY(ryle_alloc(front->cpu, values * (state->exact ? 16 : 8), &state->piece));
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

/* Fills the baselines whose higher receiver is `hi`, from value `index` of the piece on. */
static void fill_row(const npy_state *state, const visibilities *view, int64_t channel, int64_t hi,
                     int64_t index, tally *seen) {
  double complex *wide = state->piece;
  float complex *narrow = state->piece;
  for (int64_t lo = 0; lo <= hi; lo++) {
    baseline_sums baseline = visibilities_at(view, channel, lo, hi, seen);
    for (int64_t product = 0; product < view->products; product++, index++) {
      if (state->counts) state->counts[index] = baseline.counts[product];
      if (state->exact)
        wide[index] = baseline.sums[product];
      else
        narrow[index] = (float complex)baseline.sums[product];
    }
  }
}

static void fill_piece(const npy_state *state, visibilities *view, int64_t first,
                       int64_t channels) {
  int64_t receivers = view->input->shape.receivers;
#pragma omp parallel if (view->baselines >= THREADED_BASELINES)
  {
    tally seen = {0};
#pragma omp for collapse(2) schedule(dynamic, 32) nowait
    for (int64_t channel = 0; channel < channels; channel++)
      for (int64_t hi = 0; hi < receivers; hi++) {
        int64_t baseline = channel * view->baselines + hi * (hi + 1) / 2;
        fill_row(state, view, first + channel, hi, baseline * view->products, &seen);
      }
    visibilities_add_tally(view, seen);
  }
}

static ryle_status write_integration(sink_context *sink) {
  npy_state *state = sink->state;
  visibilities *view = &sink->view;
  for (int64_t first = 0; first < view->channels; first += state->piece_channels) {
    int64_t channels = min64(state->piece_channels, view->channels - first);
    int64_t values = channels * view->baselines * view->products;
    fill_piece(state, view, first, channels);
    if (state->counts) TRY(npy_append_piece(state->counts_npy, state->counts, values * 8));
    TRY(npy_append_piece(state->npy, state->piece, values * (state->exact ? 16 : 8)));
  }
  return RYLE_OK;
}

static ryle_status close_file(sink_context *sink, ryle_status status) {
  npy_state *state = sink->state;
  ryle_free(sink->front->cpu, state->piece);
  ryle_free(sink->front->cpu, state->counts);
  return ryle_npy_close(state->npy, ryle_npy_close(state->counts_npy, status));
}

const visibility_sink npy_sink = {".npy", sizeof(npy_state), create, write_integration, close_file};
