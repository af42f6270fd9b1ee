#include "calibration/lag_search.h"

#include "calibration/matcher.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

static const int64_t DEFAULT_WINDOW = 1 << 18, LEAST_WINDOW = 64, DEFAULT_MAX_LAG = 1 << 25;

struct lag_search {
  lag_request config;
  matcher *finder;
  match (*best)[2];          /* [receiver]: the highest peak, and its rival */
  int64_t receivers, length; /* of a chunk: two windows */
  float complex *chunks;     /* [receiver][length] */
  float complex *patterns;   /* their transforms; then two more, for those of chunks */
  int64_t start, filled;     /* of the chunks */
  double trials;
  atomic_bool over;
};

static ryle_status choose_sizes(lag_search *search, ryle_shape shape) {
  lag_request *config = &search->config;
  if (shape.receivers < 2)
    return FAIL(RYLE_INVALID,
                "a lag search needs two receivers or more; `side_by_side` makes each file one");
  TRY(check_range("reference", config->reference, 0, shape.receivers - 1));
  TRY(check_range("max_lag", config->max_lag, 0, INT64_MAX / 2));
  if (!config->max_lag) config->max_lag = DEFAULT_MAX_LAG;
  if (!config->window_times) {
    config->window_times = DEFAULT_WINDOW;
    while (shape.times && config->window_times > max64(shape.times, LEAST_WINDOW))
      config->window_times /= 2;
  }
  TRY(check_range("the samples to compare", config->window_times, LEAST_WINDOW, 1 << 28));
  search->receivers = shape.receivers;
  search->length = 2 * config->window_times;
  return RYLE_OK;
}

ryle_status lag_search_create(lag_request request, ryle_shape shape, bool real, lag_search **made) {
  lag_search *search = *made = calloc(1, sizeof *search);
  if (!search) return OUT_OF_MEMORY();
  search->config = request;
  TRY(choose_sizes(search, shape));
  size_t receivers = (size_t)search->receivers,
         row = (size_t)search->length * sizeof *search->chunks;
  search->best = calloc(receivers, sizeof *search->best);
  search->chunks = calloc(receivers, row);
  search->patterns = calloc(receivers + 2, MATCHER_ROWS * row);
  if (!search->best || !search->chunks || !search->patterns) return OUT_OF_MEMORY();
  return matcher_create(search->config.window_times, real, &search->finder);
}

void lag_search_destroy(lag_search *search) {
  if (!search) return;
  matcher_destroy(search->finder);
  free(search->best);
  free(search->chunks);
  free(search->patterns);
  free(search);
}

int64_t lag_search_length(const lag_search *search) {
  return search->config.max_lag + search->length;
}

bool lag_search_is_over(const lag_search *search) { return search->over; }

static float complex *pattern_of(const lag_search *search, int64_t receiver) {
  return search->patterns + receiver * MATCHER_ROWS * search->length;
}

static void keep_better(match best[2], match found) {
  bool same_peak = fabs(found.lag - best[0].lag) <= PEAK_LAGS;
  if (!same_peak && found.snr > best[1].snr) best[1] = found.snr > best[0].snr ? best[0] : found;
  if (found.snr > best[0].snr) best[0] = found;
}

static void try_lags(lag_search *search, int64_t receiver, const float complex *pattern,
                     const float complex *chunk, double sign) {
  int64_t window = search->length / 2;
  int64_t lags = min64(min64(window, search->filled), search->config.max_lag + 1 - search->start);
  int64_t span = search->start ? max64(search->filled, window) : search->filled;
  match peaks[2];
  matcher_find(search->finder, pattern, chunk, span, lags, peaks);
  for (int i = 0; i < 2; i++)
    keep_better(search->best[receiver],
                (match){sign * ((double)search->start + peaks[i].lag), peaks[i].snr});
  search->trials += (double)lags / (double)(search->receivers - 1);
}

/* Tries a window's worth of lags, and moves on by as much. */
static void search_chunks(lag_search *search) {
  matcher *finder = search->finder;
  int64_t length = search->length, window = length / 2, reference = search->config.reference;
  float complex *theirs = pattern_of(search, search->receivers);
  float complex *ours = pattern_of(search, search->receivers + 1);
  for (int64_t r = 0; search->start == 0 && r < search->receivers; r++)
    matcher_transform(finder, search->chunks + r * length, min64(window, search->filled), true,
                      pattern_of(search, r));

  matcher_transform(finder, search->chunks + reference * length, search->filled, false, ours);
  for (int64_t r = 0; r < search->receivers; r++) {
    float complex *chunk = search->chunks + r * length;
    if (r != reference) {
      matcher_transform(finder, chunk, search->filled, false, theirs);
      try_lags(search, r, pattern_of(search, reference), theirs, 1);
      try_lags(search, r, pattern_of(search, r), ours, -1);
    }
    memcpy(chunk, chunk + window, (size_t)window * sizeof *chunk);
  }
  search->start += window;
  search->filled -= window;
  search->over = search->start > search->config.max_lag;
}

void lag_search_take(lag_search *search, const float complex *samples, int64_t stride,
                     int64_t times) {
  for (int64_t done = 0, count; done < times && !search->over; done += count) {
    count = min64(times - done, search->length - search->filled);
    for (int64_t r = 0; r < search->receivers; r++) {
      float complex *to = search->chunks + r * search->length + search->filled;
      const float complex *from = samples + r * stride + done;
      for (int64_t n = 0; n < count; n++) /* one NaN would fill a whole transform */
        to[n] = isfinite(crealf(from[n]) + cimagf(from[n])) ? from[n] : 0;
    }
    search->filled += count;
    if (search->filled == search->length) search_chunks(search);
  }
}

/* The power of noise at each lag is exponentially distributed. */
static double chance_above_noise(const lag_search *search, double snr) {
  return exp(search->trials * log1p(-exp(-snr * snr)));
}

/* A signal that repeats, such as a radar's, has several peaks, whose heights differ by chance. */
static double chance_of_rival(const lag_search *search, const match best[2]) {
  double scatter = fmax(1, 0.08 * best[0].snr);
  double beaten = 0.5 * erfc((best[0].snr - best[1].snr) / (M_SQRT2 * scatter));
  return chance_above_noise(search, best[1].snr) > 0.99 ? beaten : 0;
}

void lag_search_finish(lag_search *search) {
  while (search->filled > 0 && !search->over) search_chunks(search);
}

double lag_search_result(const lag_search *search, int64_t receiver, double *snr,
                         double *confidence) {
  const match *best = search->best[receiver];
  bool is_reference = receiver == search->config.reference;
  *snr = is_reference ? INFINITY : best->snr;
  *confidence = is_reference
                    ? 1
                    : chance_above_noise(search, best->snr) * (1 - chance_of_rival(search, best));
  return is_reference ? 0 : best->lag;
}
