#include "pipeline/pulsar/overview.h"

#include "core/error.h"
#include "core/integers.h"
#include "formats/pulsar/pulsar_png.h"
#include "pipeline/pulsar/pulse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BANDS = 64, TIME_ROWS = 64 };

static bool allocate(phase_rows *rows, int64_t cells) {
  rows->sums = calloc((size_t)cells, 2 * sizeof *rows->sums);
  rows->counts = rows->sums ? rows->sums + cells : NULL;
  return rows->sums;
}

ryle_status overview_init(overview *view, const series_format *format, int64_t bins) {
  *view = (overview){.format = format,
                     .bins = bins,
                     .bands = min64(format->channels, MOST_BANDS),
                     .row_pieces = 1};
  return allocate(&view->by_frequency, view->bands * bins) &&
                 allocate(&view->by_time, TIME_ROWS * bins)
             ? RYLE_OK
             : OUT_OF_MEMORY();
}

void overview_free(overview *view) {
  free(view->by_frequency.sums);
  free(view->by_time.sums);
}

static void add_pairs(double *cells, int64_t bins) {
  for (int64_t row = 0; row < TIME_ROWS / 2; row++)
    for (int64_t bin = 0; bin < bins; bin++)
      cells[row * bins + bin] = cells[2 * row * bins + bin] + cells[(2 * row + 1) * bins + bin];
  memset(cells + TIME_ROWS / 2 * bins, 0, (size_t)(TIME_ROWS / 2 * bins) * sizeof *cells);
}

void overview_add(overview *view, const double *sums, const int64_t *counts) {
  int64_t bins = view->bins, channels = view->format->channels;
  if (view->pieces == TIME_ROWS * view->row_pieces) {
    add_pairs(view->by_time.sums, bins);
    add_pairs(view->by_time.counts, bins);
    view->row_pieces *= 2;
  }
  int64_t row = view->pieces++ / view->row_pieces * bins;
  bool two_powers = view->format->detection == RYLE_COHERENCY;
  for (int64_t channel = 0; channel < channels; channel++, sums += bins, counts += bins) {
    const double *other = two_powers ? sums + channels * bins : NULL;
    double total = 0, count = 0;
    for (int64_t bin = 0; bin < bins; bin++) {
      total += sums[bin] + (other ? other[bin] : 0);
      count += (double)counts[bin];
    }
    if (count == 0 || !isfinite(total)) continue;
    int64_t band = channel * view->bands / channels * bins;
    for (int64_t bin = 0; bin < bins; bin++) {
      double excess = sums[bin] + (other ? other[bin] : 0) - total / count * (double)counts[bin];
      view->by_frequency.sums[band + bin] += excess;
      view->by_frequency.counts[band + bin] += (double)counts[bin];
      view->by_time.sums[row + bin] += excess;
      view->by_time.counts[row + bin] += (double)counts[bin];
    }
  }
}

/* Each cell becomes its significance, so that one with few samples does not stand out. */
static const double *significances(phase_rows rows, int64_t cells) {
  for (int64_t i = 0; i < cells; i++) rows.sums[i] /= sqrt(fmax(rows.counts[i], 1));
  return rows.sums;
}

static ryle_status draw(overview *view, const picture_request *request, const double *profile,
                        double snr) {
  const series_format *format = view->format;
  double first = format->frequencies[0], last = format->frequencies[format->channels - 1];
  double half = copysign(format->channel_width / 2, last - first);
  int64_t rows = divide_up(view->pieces, view->row_pieces);
  double seconds = (double)(rows * view->row_pieces) * request->piece_seconds;
  pulsar_picture picture = {
      .bins = view->bins,
      .profile = profile,
      .by_frequency = {significances(view->by_frequency, view->bands * view->bins), view->bands,
                       (first - half) / 1e6, (last + half) / 1e6},
      .by_time = {significances(view->by_time, rows * view->bins), rows, request->first_seconds,
                  request->first_seconds + seconds},
      .dm = format->dms[0],
      .period = request->period,
      .snr = snr,
      .start = format->start};
  return write_pulsar_png(request->path, request->replace, &picture);
}

ryle_status overview_finish(overview *view, const picture_request *request, ryle_pulse *pulse) {
  int64_t bins = view->bins;
  phase_rows whole;
  if (!allocate(&whole, bins)) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < view->bands * bins; i++) {
    whole.sums[i % bins] += view->by_frequency.sums[i];
    whole.counts[i % bins] += view->by_frequency.counts[i];
  }
  for (int64_t bin = 0; bin < bins; bin++) whole.sums[bin] /= fmax(whole.counts[bin], 1);
  *pulse = find_pulse(whole.sums, whole.counts, bins);
  ryle_status status = request->path ? draw(view, request, whole.sums, pulse->snr) : RYLE_OK;
  free(whole.sums);
  return status;
}
