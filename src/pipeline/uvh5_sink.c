/* Visibilities as UVH5: means of conj(E1) E2, in rising frequency and AIPS's order of products. */
#include "core/arguments.h"
#include "formats/uvh5_output.h"
#include "pipeline/visibility_sink.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  uvh5_output *file;
  double *frequencies;
  bool falling;   /* the channels come in falling frequency */
  int sources[4]; /* for each product of the file, its index in baseline_sums */
  char *history;
} uvh5_state;

/* Product i has the code -1 - i. */
static const char products[][3] = {"rr", "ll", "rl", "lr", "xx", "yy", "xy", "yx"};

static ryle_status name_products(const char *feeds, int pols, uvh5_header *header, int *sources) {
  if (!feeds) feeds = pols == 2 ? "xy" : "x";
  bool sound = (int)strlen(feeds) == pols && feeds[0] != feeds[1];
  for (int i = 0; sound && i < 8; i++)
    for (int source = 0; source < pols * pols; source++)
      if (products[i][0] == feeds[source / pols] && products[i][1] == feeds[source % pols]) {
        sources[header->products] = source;
        header->product_codes[header->products++] = -1 - i;
      }
  if (header->products == pols * pols) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the feeds are \"%s\"; for %s they must be %s", feeds,
              pols == 2 ? "two polarisations" : "one polarisation",
              pols == 2 ? "xy, yx, rl or lr" : "x, y, r or l");
}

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

/* pyuvdata refuses a baseline shorter than a millimetre. */
static void warn_of_shared_places(const ryle_antennas *antennas) {
  for (int64_t hi = 0; hi < antennas->count; hi++)
    for (int64_t lo = 0; lo < hi; lo++) {
      const double *a = antennas->positions + 3 * lo, *b = antennas->positions + 3 * hi;
      if (fabs(a[0] - b[0]) > 1e-3 || fabs(a[1] - b[1]) > 1e-3 || fabs(a[2] - b[2]) > 1e-3)
        continue;
      ryle_warn("antennas %s and %s are in the same place, which pyuvdata's checks refuse",
                antennas->names[lo], antennas->names[hi]);
      return;
    }
}

static const char *first_text(const char *given, const char *recorded, const char *otherwise) {
  return given && *given ? given : *recorded ? recorded : otherwise;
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
  if (asprintf(&state->history, "Correlated by Ryle %s.%s%s", ryle_version(),
               config->history ? "\n" : "", config->history ? config->history : "") < 0) {
    state->history = NULL;
    return OUT_OF_MEMORY();
  }
  const ryle_direction *centre = front->config.phase_centre;
  uvh5_header header = {
      .telescope = first_text(config->telescope, front->input.telescope, "unknown"),
      .source = first_text(config->source, front->input.source, centre ? "target" : "zenith"),
      .history = state->history,
      .antennas = front->config.antennas,
      .observer = observer_of(&front->config),
      .phase_centre = centre,
      .channels = sink->view.channels,
      .frequencies = state->frequencies,
      .channel_width = front->channel_width * (double)sink->view.average,
  };
  TRY(name_products(config->feeds, (int)front->input.shape.polarizations, &header, state->sources));
  if (!sink->view.sums) warn_of_shared_places(header.antennas);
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
    for (int64_t product = 0; product < view->products; product++) {
      double count = (double)baseline.counts[state->sources[product]];
      float complex mean = (float complex)(conj(baseline.sums[state->sources[product]]) / count);
      bool valid = isfinite(crealf(mean)) && isfinite(cimagf(mean)); /* which 0 / 0 is not */
      *row.visibilities++ = valid ? mean : 0;
      *row.nsamples++ = valid ? (float)(count / whole) : 0;
    }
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
  free(state->history);
  return status;
}

const visibility_sink uvh5_sink = {".uvh5", sizeof(uvh5_state), create, write_integration,
                                   close_file};
