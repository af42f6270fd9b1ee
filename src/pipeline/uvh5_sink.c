/* Visibilities as UVH5: means of conj(E1) E2, in rising frequency and AIPS's order of products. */
#include "core/arguments.h"
#include "formats/uvh5_output.h"
#include "pipeline/visibility_sink.h"

#include <stdlib.h>

typedef struct {
  uvh5_output *file;
  double *frequencies;
  bool falling; /* the channels come in falling frequency */
} uvh5_state;

static ryle_status list_frequencies(const sink_context *sink, uvh5_state *state) {
  const visibilities *view = &sink->view;
  const double *fine = sink->front->frequencies;
  int64_t last = view->input->shape.channels - 1;
  state->falling = fine[last] < fine[0];
  state->frequencies = calloc((size_t)view->channels, sizeof *state->frequencies);
  if (!state->frequencies) return OUT_OF_MEMORY();
  for (int64_t k = 0; k <= last; k++)
    state->frequencies[k / view->average] += fine[state->falling ? last - k : k];
  for (int64_t k = 0; k < view->channels; k++) state->frequencies[k] /= (double)view->average;
  return RYLE_OK;
}

static ryle_status create(sink_context *sink) {
  uvh5_state *state = sink->state;
  const front_end *front = sink->front;
  const ryle_correlate_config *config = sink->config;
  if (!front->config.antennas || !front->config.antennas->site)
    return FAIL(RYLE_INVALID, "a UVH5 file needs antennas and their site");
  if (front->input.unknown & (RYLE_FACT_RATE | RYLE_FACT_FREQUENCY | RYLE_FACT_START))
    return FAIL(RYLE_INVALID, "a UVH5 file needs the input's rate, frequency and start");
  if (config->counts_path)
    return FAIL(RYLE_INVALID,
                "a UVH5 file has its counts in nsamples; only .npy takes a file of them");
  TRY(list_frequencies(sink, state));
  if (state->frequencies[0] < -front->channel_width / 2)
    return FAIL(RYLE_INVALID,
                "with a frequency of %g Hz the band starts at %g Hz; a UVH5 file needs the "
                "frequency on the sky",
                front->input.frequency, state->frequencies[0]);
  uvh5_header header = {
      .telescope = text_or(config->telescope, front->input.telescope),
      .source = text_or(config->source, front->input.source),
      .history = config->history,
      .antennas = front->config.antennas,
      .observer = observer_of(&front->config),
      .phase_centre = front->config.phase_centre,
      .channels = sink->view.channels,
      .frequencies = state->frequencies,
      .channel_width = front->channel_width * (double)sink->view.average,
      .polarizations = front->input.shape.polarizations,
      .feeds = config->feeds ? config->feeds : front->input.feeds,
  };
  if (!sink->view.sums) uvh5_warn_of_shared_places(header.antennas);
  return uvh5_output_create(sink->path, front->job.replace, &header, &state->file);
}

static void fill_row(void *context, int64_t lo, int64_t hi, uvh5_row row) {
  sink_context *sink = context;
  const uvh5_state *state = sink->state;
  visibilities *view = &sink->view;
  double whole = (double)sink->length * (double)view->average;
  tally seen = {0};
  for (int64_t k = 0; k < view->channels; k++) {
    baseline_sums baseline =
        visibilities_at(view, state->falling ? view->channels - 1 - k : k, lo, hi, &seen);
    uvh5_put_channel(&row, &baseline, whole);
  }
  visibilities_add_tally(view, seen);
}

static ryle_status write_integration(sink_context *sink) {
  uvh5_state *state = sink->state;
  const integration *sums = sink->view.sums;
  if (sums->first == 0) sink->length = sums->spectra; /* less if that is all there is */
  double middle = (double)sums->first + 0.5 * (double)(sums->spectra - 1);
  return uvh5_write_integration(state->file, front_time_of(sink->front, middle),
                                (double)sink->length / sink->front->rate, fill_row, sink);
}

static ryle_status close_file(sink_context *sink, ryle_status status) {
  uvh5_state *state = sink->state;
  status = uvh5_output_close(state->file, status);
  free(state->frequencies);
  return status;
}

const visibility_sink uvh5_sink = {".uvh5", sizeof(uvh5_state), create, write_integration,
                                   close_file};
