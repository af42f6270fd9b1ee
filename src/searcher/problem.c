/* Checks a searcher's config, and chooses its trials. */
#include "searcher/problem.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <ryle/dedisperser.h>

#include <stdlib.h>

static const int64_t MOST_BEAMS = 65535, MOST_CHANNELS = 1 << 17, MOST_TIMES = 1 << 22;
static const int64_t MOST_TRIALS = 1 << 20;
static const double MOST_SWEEP = 0x1p28, USUAL_LOSS = 0.07;

static int by_lead(const void *a, const void *b) {
  const search_channel *one = a, *other = b;
  if (one->lead != other->lead) return one->lead < other->lead ? -1 : 1;
  return one->index - other->index;
}

static ryle_status take_channels(const ryle_searcher_config *config, search_problem *problem) {
  TRY(check_given("frequencies", config->frequencies));
  double lowest = INFINITY, highest = 0;
  for (int64_t channel = 0; channel < config->channels; channel++) {
    TRY(check_positive("a channel's frequency", config->frequencies[channel]));
    lowest = fmin(lowest, config->frequencies[channel]);
    highest = fmax(highest, config->frequencies[channel]);
  }
  double width = fabs(config->channel_width), scale = RYLE_DISPERSION / config->sample_seconds;
  TRY(check_finite("channel_width", width));
  if (width == 0) width = (highest - lowest) / (double)max64(config->channels - 1, 1);
  problem->by_frequency = malloc((size_t)config->channels * sizeof *problem->by_frequency);
  if (!problem->by_frequency) return OUT_OF_MEMORY();
  for (int32_t channel = 0; channel < config->channels; channel++) {
    double frequency = config->frequencies[channel], squared = frequency * frequency;
    problem->by_frequency[channel] =
        (search_channel){scale * (1 / (lowest * lowest) - 1 / squared), channel};
    problem->smearing += 2 * scale * width / (squared * frequency * (double)config->channels);
  }
  qsort(problem->by_frequency, (size_t)config->channels, sizeof *problem->by_frequency, by_lead);
  /* Sums within and of the sub-bands cost about the same when each has sqrt(channels) terms. */
  double size = fmin(fmax(sqrt((double)config->channels), 4), MOST_SUBBAND_CHANNELS);
  problem->subbands = round_up((int64_t)ceil((double)config->channels / size), SUBBAND_GROUP);
  return RYLE_OK;
}

static double sweep_per_dm(const search_problem *problem) {
  return problem->by_frequency[problem->channels - 1].lead;
}

static ryle_status add_trial(search_problem *problem, double dm, int64_t decimation) {
  double sweep = dm * sweep_per_dm(problem);
  if (sweep / (double)decimation > MOST_SWEEP)
    return FAIL(RYLE_INVALID, "DM %g sweeps over %.3g samples; the limit is 2^28", dm, sweep);
  int64_t count = problem->trial_count;
  if (count == MOST_TRIALS)
    return FAIL(RYLE_INVALID, "the DMs up to %g need more than 2^20 trials", dm);
  if ((count & (count - 1)) == 0) {
    void *more = realloc(problem->trials, (size_t)(2 * count + 1) * sizeof *problem->trials);
    if (!more) return OUT_OF_MEMORY();
    problem->trials = more;
  }
  problem->trials[problem->trial_count++] = (ryle_search_trial){dm, sweep, decimation};
  return RYLE_OK;
}

static ryle_status check_dm(const char *name, double dm, double least) {
  if (dm >= least && isfinite(dm)) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s is %g; it must be at least %g", name, dm, least);
}

static ryle_status take_dms(const ryle_searcher_config *config, search_problem *problem) {
  TRY(check_range("dm_count", config->dm_count, 1, MOST_TRIALS));
  TRY(check_given("dms", config->dms));
  for (int64_t i = 0; i < config->dm_count; i++) {
    TRY(check_dm("one of the rising dms", config->dms[i], i ? config->dms[i - 1] : 0));
    TRY(add_trial(problem, config->dms[i], 1));
  }
  return RYLE_OK;
}

/* In samples. Sampling and the rounding of delays each widen an impulse by one. */
static double narrowest_pulse(const search_problem *problem, double dm) {
  return hypot(M_SQRT2, problem->smearing * (dm - problem->coherent_dm));
}

/* Widths add in quadrature, and the signal-to-noise ratio falls as the root of the width. Half of
 * the widening that is allowed goes to the step between DMs, and half to decimation. That
 * coarsens the sums, the delays and both ends of a boxcar: about five squared samples in all. */
static ryle_status plan_dms(const ryle_searcher_config *config, search_problem *problem) {
  double loss = config->loss != 0 ? config->loss : USUAL_LOSS;
  if (!(loss >= 0.001 && loss <= 0.9))
    return FAIL(RYLE_INVALID, "`loss` is %g; it must be from 0.001 to 0.9", loss);
  TRY(check_dm("`first_dm`", config->first_dm, 0));
  TRY(check_dm("`last_dm`", config->last_dm, config->first_dm));
  double widening = sqrt((pow(1 - loss, -4) - 1) / 2);
  for (double dm = config->first_dm;;) {
    double allowed = widening * narrowest_pulse(problem, dm);
    int64_t decimation = 1;
    for (int64_t next = 2; next <= problem->widest; decimation = next, next *= 2)
      if (problem->times % (next * RYLE_SEARCH_TIME_STEP) ||
          5 * (double)(next * next - 1) > allowed * allowed)
        break;
    TRY(add_trial(problem, dm, decimation));
    if (dm >= config->last_dm || sweep_per_dm(problem) == 0) return RYLE_OK;
    dm = fmin(dm + 2 * allowed / sweep_per_dm(problem), config->last_dm);
  }
}

ryle_status search_problem_from(const ryle_searcher_config *config, search_problem *problem) {
  *problem = (search_problem){.beams = max64(config->beams, 1),
                              .channels = config->channels,
                              .times = config->times,
                              .widest = config->widest ? config->widest : RYLE_WIDEST_BOXCAR,
                              .threshold = config->threshold,
                              .coherent_dm = config->coherent_dm,
                              .given_dms = config->dms || config->dm_count};
  TRY(check_range("beams", config->beams, 0, MOST_BEAMS));
  TRY(check_range("channels", config->channels, 1, MOST_CHANNELS));
  TRY(check_range("beams * channels", problem->beams * config->channels, 1, INT32_MAX));
  TRY(check_range("times", config->times, RYLE_SEARCH_TIME_STEP, MOST_TIMES));
  if (config->times % RYLE_SEARCH_TIME_STEP)
    return FAIL(RYLE_INVALID, "times is %" PRId64 "; it must be a multiple of %d", config->times,
                RYLE_SEARCH_TIME_STEP);
  TRY(check_range("`widest`", problem->widest, 1, RYLE_WIDEST_BOXCAR));
  TRY(check_positive("sample_seconds", config->sample_seconds));
  if (config->threshold != 0) TRY(check_positive("`threshold`", config->threshold));
  TRY(check_dm("coherent_dm", config->coherent_dm, 0));
  TRY(take_channels(config, problem));
  double first = config->dms && config->dm_count > 0 ? config->dms[0] : config->first_dm;
  if (config->with_zero_dm && first > 0) TRY(add_trial(problem, 0, 1));
  return problem->given_dms ? take_dms(config, problem) : plan_dms(config, problem);
}

void search_problem_free(search_problem *problem) {
  free(problem->by_frequency);
  free(problem->trials);
}

/* The share of neighbouring trials above z sigma that are separate events, if their correlation is
 * 1 - apart (Siegmund's correction for a random walk that is seen at steps). */
static double separate_share(double z, double apart) {
  double half = z * sqrt(apart / 2), below = erfc(-half / M_SQRT2) / 2;
  double density = exp(-half * half / 2) / sqrt(2 * M_PI);
  return 2 * half * (below - 0.5) / (half * below + density);
}

double expected_false_alarms(const search_problem *problem, int64_t times) {
  double z = problem->threshold, events = 0, among_widths = separate_share(z, 1 - pow(2, -0.25));
  for (int64_t i = 0; i < problem->trial_count; i++) {
    const ryle_search_trial *trial = &problem->trials[i];
    double step = i ? trial->sweep - trial[-1].sweep : INFINITY;
    for (int index = 0; index < WIDTHS; index++) {
      double width = (double)(boxcar_width(index) * trial->decimation);
      double stride = (double)((index < NARROW_WIDTHS ? 1 : STRIDE) * trial->decimation);
      if (width > (double)problem->widest) break;
      events += fmax((double)times - trial->sweep - width, 0) / stride *
                separate_share(z, stride / width) * separate_share(z, fmin(step / width / 4, 1)) *
                (index ? among_widths : 1);
    }
  }
  return events * (double)problem->beams * erfc(z / M_SQRT2) / 2;
}
