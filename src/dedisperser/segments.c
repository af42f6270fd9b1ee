/* From the DM to the chirps, the overlap and the length of the transforms. */
#include "core/arguments.h"
#include "core/integers.h"
#include "dedisperser/problem.h"

#include <math.h>

static const int64_t LEAST_LENGTH = 1 << 10, MOST_LENGTH = 1 << 29;
static const double MOST_DELAY = 0x1p40;

/* The samples of an output channel that lie before and after one, and are smeared into it. */
typedef struct {
  double before, after;
} reach;

static double channel_width(const dedisperser_problem *problem) {
  return problem->rate / (double)problem->decimation;
}

double output_frequency(const dedisperser_problem *problem, int64_t channel) {
  channel += problem->first_channel;
  int64_t input = channel / problem->channels, part = channel % problem->channels;
  double parts = (double)problem->channels, inputs = (double)problem->band_channels / parts;
  double centre = problem->frequencies ? problem->frequencies[input]
                                       : problem->frequency + ((double)input - (inputs - 1) / 2) *
                                                                  problem->channel_spacing;
  return centre + ((double)part - (parts - 1) / 2) *
                      copysign(channel_width(problem), problem->channel_spacing);
}

/* The samples of an output channel by which `frequency` arrives after `reference`. */
static double delay_between(const dedisperser_problem *problem, double dm, double frequency,
                            double reference) {
  if (dm == 0) return 0;
  double product = frequency * reference;
  return RYLE_DISPERSION * dm * (reference - frequency) * (reference + frequency) /
         (product * product) * channel_width(problem);
}

static double channel_delay(const dedisperser_problem *problem, double dm, int64_t channel) {
  if (!problem->align) return 0;
  int64_t highest = problem->highest_channel - problem->first_channel;
  return delay_between(problem, dm, output_frequency(problem, channel),
                       output_frequency(problem, highest));
}

/* What is left of a delay after the nearest whole number of outputs. */
static double delay_left(const dedisperser_problem *problem, double delay) {
  return remainder(delay, (double)problem->integration);
}

chirp_terms channel_chirp(const dedisperser_problem *problem, double dm, int64_t channel,
                          int64_t *lateness) {
  double delay = channel_delay(problem, dm, channel), left = delay_left(problem, delay);
  double centre = output_frequency(problem, channel);
  *lateness = llround((delay - left) / (double)problem->integration);
  return (chirp_terms){.strength = dm != 0 ? RYLE_DISPERSION * dm / (centre * centre) : 0,
                       .centre = centre,
                       .bin_width = problem->rate / (double)problem->length,
                       .slope = left / (double)problem->bins};
}

static ryle_status find_smearing(const ryle_dedisperser_config *config,
                                 dedisperser_problem *problem, reach *smearing) {
  double half = channel_width(problem) / 2;
  for (int64_t index = 0; index < problem->dm_count; index++) {
    double dm = config_dm(config, index);
    int64_t end = problem->band_channels - problem->first_channel;
    for (int64_t channel = -problem->first_channel; dm != 0 && channel < end; channel++) {
      double centre = output_frequency(problem, channel);
      if (centre - half <= 0)
        return FAIL(RYLE_INVALID,
                    "a channel reaches down to %g Hz; dedispersion needs the band's sky frequency",
                    centre - half);
      double delay = channel_delay(problem, dm, channel), left = delay_left(problem, delay);
      if (!(delay < MOST_DELAY))
        return FAIL(RYLE_INVALID, "at DM %g, a channel is %g samples late; at most 2^40 are held",
                    dm, delay);
      smearing->before =
          fmax(smearing->before, delay_between(problem, dm, centre, centre + half) - left);
      smearing->after =
          fmax(smearing->after, delay_between(problem, dm, centre - half, centre) + left);
      problem->longest_hold =
          max64(problem->longest_hold, llround((delay - left) / (double)problem->integration));
    }
  }
  return RYLE_OK;
}

/* A channel's sharp edges give the response tails beyond the smearing, which scale as its square
 * root at first and then fall as 1 / t. */
static double margin_for(const dedisperser_problem *problem, double smeared) {
  if (smeared == 0 && problem->decimation == 1) return 0;
  return 16 + 2 * sqrt(smeared) + 0.01 * smeared;
}

static ryle_status choose_overlap(const ryle_dedisperser_config *config,
                                  dedisperser_problem *problem, reach smearing) {
  double decimation = (double)problem->decimation;
  double smeared = ceil(smearing.before) + ceil(smearing.after);
  if (!(smeared * decimation < (double)MOST_LENGTH / 2))
    return FAIL(RYLE_INVALID,
                "the DM smears a channel over %.0f samples, and transforms have at most %" PRId64
                "; make more channels",
                smeared * decimation, MOST_LENGTH);
  TRY(check_range("overlap", config->overlap, 0, MOST_LENGTH / 2));
  double spare = config->overlap ? ceil((double)config->overlap / decimation) - smeared
                                 : 2 * ceil(margin_for(problem, smeared));
  if (spare < 0)
    return FAIL(RYLE_INVALID,
                "overlap is %" PRId64 ", but the DM smears a channel over %.0f samples",
                config->overlap, smeared * decimation);
  problem->before = (int64_t)(ceil(smearing.before) + floor(spare / 2));
  problem->after = (int64_t)(ceil(smearing.after) + ceil(spare / 2));
  return RYLE_OK;
}

/* Longer transforms waste less on the overlap, but leave the cache, and in the end the memory. */
static int64_t automatic_bins(const dedisperser_problem *problem, int64_t least) {
  int64_t bins = 1;
  for (;; bins *= 2) {
    int64_t length = bins * problem->decimation;
    int64_t ratio = length < 1 << 14 ? 8 : length < 1 << 24 ? 4 : 2;
    if (length >= LEAST_LENGTH && bins >= ratio * least) return bins;
    if (2 * length > MOST_LENGTH) return bins;
  }
}

static ryle_status choose_length(const ryle_dedisperser_config *config,
                                 dedisperser_problem *problem) {
  /* An even step keeps the phase of each output channel's centre from segment to segment. */
  int64_t sum = problem->integration;
  int64_t unit = sum & (sum - 1) ? sum * (1 + sum % 2) : max64(sum, 16);
  problem->lead = round_up(problem->before, unit);
  int64_t least = problem->lead + unit + problem->after;
  int64_t multiple = problem->decimation > 1 ? 2 * problem->decimation : 1;
  TRY(check_range("fft_length", config->fft_length, 0, MOST_LENGTH));
  if (config->fft_length % multiple)
    return FAIL(RYLE_INVALID, "fft_length is %" PRId64 "; it must be a multiple of %" PRId64,
                config->fft_length, multiple);
  problem->bins = config->fft_length ? config->fft_length / problem->decimation
                                     : automatic_bins(problem, least);
  problem->length = problem->bins * problem->decimation;
  if (problem->bins < least)
    return FAIL(RYLE_INVALID,
                "fft_length is %" PRId64 ", but an overlap of %" PRId64
                " samples and the integration need at least %" PRId64,
                problem->length, (problem->before + problem->after) * problem->decimation,
                round_up(least * problem->decimation, multiple));
  problem->valid = (problem->bins - problem->lead - problem->after) / unit * unit;
  problem->segment_step = problem->valid * problem->decimation;
  return RYLE_OK;
}

static void place_channels(dedisperser_problem *problem) {
  int64_t band = problem->channels * problem->bins;
  int64_t lowest = !problem->real ? -(band / 2) : problem->lower_sideband ? -band : 0;
  bool descending = problem->channel_spacing < 0;
  problem->first_centre = lowest + problem->bins / 2 + (descending ? band - problem->bins : 0);
  problem->centre_step = descending ? -problem->bins : problem->bins;
}

ryle_status choose_segments(const ryle_dedisperser_config *config, dedisperser_problem *problem) {
  reach smearing = {0, 0};
  problem->decimation = problem->real ? 2 * problem->channels : problem->channels;
  TRY(find_smearing(config, problem, &smearing));
  TRY(choose_overlap(config, problem, smearing));
  TRY(choose_length(config, problem));
  place_channels(problem);
  problem->gain = 1 / sqrt((double)problem->length * (double)problem->bins);
  problem->history_length = 1;
  while (problem->history_length < problem->length) problem->history_length *= 2;
  return RYLE_OK;
}
