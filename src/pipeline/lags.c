/* The lag search. Of two recordings, the one that began later has its first samples somewhere in
 * the other. So each receiver's first window is sought in the reference's stream, and the
 * reference's in each receiver's, and memory does not grow with the lag. */
#include "calibration/matcher.h"
#include "core/arguments.h"
#include "core/integers.h"
#include "pipeline/front.h"

#include <math.h>
#include <stdatomic.h>

static const int64_t DEFAULT_WINDOW = 1 << 18, LEAST_WINDOW = 64, DEFAULT_MAX_LAG = 1 << 25;

typedef struct {
  ryle_lags_config config;
  ryle_job given;
  front_end front;
  matcher *finder;
  ryle_lag *lags;
  int64_t receivers, length; /* of a chunk: two windows */
  float complex *chunks;     /* [receiver][length] */
  float complex *patterns;   /* the same, as bins; then two rows for the bins of chunks */
  int64_t start, filled;     /* of the chunks */
  double trials;
  atomic_bool done;
} lag_search;

static void keep_better(ryle_lag *best, match found, double start, double sign) {
  if (found.snr > best->snr) *best = (ryle_lag){sign * (start + found.lag), found.snr, 0};
}

/* Tries a window's worth of lags, and moves on by as much. */
static void search_chunks(lag_search *search) {
  int64_t length = search->length, window = length / 2, reference = search->config.reference;
  int64_t lags = min64(min64(window, search->filled), search->config.max_lag + 1 - search->start);
  int64_t span = search->start ? max64(search->filled, window) : search->filled;
  float complex *theirs = search->patterns + search->receivers * length, *ours = theirs + length;
  for (int64_t r = 0; search->start == 0 && r < search->receivers; r++)
    matcher_transform(search->finder, search->chunks + r * length, min64(window, search->filled),
                      true, search->patterns + r * length);

  matcher_transform(search->finder, search->chunks + reference * length, search->filled, false,
                    ours);
  for (int64_t r = 0; r < search->receivers; r++) {
    float complex *chunk = search->chunks + r * length;
    if (r != reference) {
      matcher_transform(search->finder, chunk, search->filled, false, theirs);
      keep_better(
          &search->lags[r],
          matcher_find(search->finder, search->patterns + reference * length, theirs, span, lags),
          (double)search->start, 1);
      keep_better(&search->lags[r],
                  matcher_find(search->finder, search->patterns + r * length, ours, span, lags),
                  (double)search->start, -1);
    }
    memcpy(chunk, chunk + window, (size_t)window * sizeof *chunk);
  }
  search->trials += 2 * (double)lags;
  search->start += window;
  search->filled -= window;
  search->done = search->start > search->config.max_lag;
}

static ryle_status take_block(void *context, const flow_block *block) {
  lag_search *search = context;
  ryle_shape shape = search->front.output.shape;
  const float complex *samples = block->samples;
  for (int64_t done = 0, times; done < block->times && !search->done; done += times) {
    times = min64(block->times - done, search->length - search->filled);
    for (int64_t r = 0; r < search->receivers; r++)
      memcpy(search->chunks + r * search->length + search->filled,
             samples + r * shape.polarizations * shape.channels * shape.times + done,
             (size_t)times * sizeof *samples);
    search->filled += times;
    if (search->filled == search->length) search_chunks(search);
  }
  return RYLE_OK;
}

static bool go_on(void *context, int64_t done, int64_t total) {
  lag_search *search = context;
  int64_t needed = search->config.max_lag + search->length;
  if (total) needed = min64(needed, total);
  const ryle_job *job = &search->given;
  return (!job->progress || job->progress(job->context, min64(done, needed), needed)) &&
         !search->done;
}

static ryle_status choose_sizes(lag_search *search) {
  ryle_lags_config *config = &search->config;
  ryle_shape shape = search->front.input.shape;
  if (shape.receivers < 2)
    return FAIL(RYLE_INVALID,
                "a lag search needs two receivers or more; --side-by-side makes each file one");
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

static ryle_status run(lag_search *search) {
  front_end *front = &search->front;
  front_request request = {
      .spectra = {.type = RYLE_CF32, .layout = &series_major, .scale = 1, .as_recorded = true},
      .unpack = true,
      .on_cpu = true};
  ryle_job job = search->given;
  job.size = sizeof job;
  job.progress = go_on;
  job.context = search;
  TRY(front_open(front, &job, &request));
  TRY(choose_sizes(search));
  TRY(front_build(front, &request));
  int64_t row_bytes = search->length * (int64_t)sizeof *search->chunks;
  TRY(ryle_alloc(front->cpu, search->receivers * row_bytes, (void **)&search->chunks));
  TRY(ryle_alloc(front->cpu, (search->receivers + 2) * row_bytes, (void **)&search->patterns));
  TRY(matcher_create(search->config.window_times, !is_complex(front->input.sample_format.type),
                     &search->finder));

  memset(search->lags, 0, (size_t)search->receivers * sizeof *search->lags);
  TRY(front_run(front, (consumer){take_block, search}, &(ryle_job_result){0}));
  while (search->filled > 0 && !search->done) search_chunks(search);
  /* The power of noise at each lag is exponentially distributed. */
  for (ryle_lag *lag = search->lags; lag < search->lags + search->receivers; lag++)
    lag->confidence = exp(search->trials * log1p(-exp(-lag->snr * lag->snr)));
  search->lags[search->config.reference] = (ryle_lag){.snr = INFINITY, .confidence = 1};
  return RYLE_OK;
}

ryle_status ryle_find_lags(const ryle_job *job, const ryle_lags_config *config, ryle_lag *lags) {
  lag_search search = {.lags = lags};
  TRY(take_struct("job", job, &search.given, sizeof search.given));
  TRY(take_struct("config", config, &search.config, sizeof search.config));
  TRY(check_given("lags", lags));
  ryle_status status = run(&search);
  matcher_destroy(search.finder);
  ryle_free(search.front.cpu, search.chunks);
  ryle_free(search.front.cpu, search.patterns);
  front_free(&search.front);
  return status;
}
