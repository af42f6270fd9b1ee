/* The search for bursts, from voltages or filterbanks to candidates. Part of libryle-io.
 *
 * It runs a cleaner and a searcher on the job's device, and makes one candidate of all the boxcars
 * that one event explains, at any time, DM, width and beam. */
#ifndef RYLE_SEARCH_H
#define RYLE_SEARCH_H

#include <ryle/graph.h>
#include <ryle/searcher.h>

/* An event, as its best boxcar has it. */
typedef struct {
  double snr, dm;
  double time;  /* of its middle at the highest channel, in seconds from the input's start */
  double width; /* in seconds */
  int64_t sample, width_samples; /* the same two, in the samples that were searched */
  int64_t beam;                  /* or receiver */
  int64_t trial;                 /* the DM's index */
  /* All its boxcars: their number, their beams', and their times at the highest channel. */
  int64_t members, beams, first_sample, last_sample;
} ryle_candidate;

typedef struct {
  size_t size;
  /* Optional: from voltages to powers. By default there are up to 1,024 channels, samples
   * are about 128 us long, and the DMs that are removed coherently follow from the range. For
   * sigproc input only the detection counts, as in ryle_fold_config. */
  const ryle_dedispersion_config *dedispersion;
  int64_t coherent_trials; /* default: as many as the smearing calls for, up to 8 */

  /* In pc / cm^3; default 0 to 2,000. DMs whose sweep is longer than the input are left out. */
  double first_dm, last_dm;
  double dm_step; /* default: the steps follow from the loss */
  double loss;    /* this and the next as in ryle_searcher_config */
  int64_t widest;
  double threshold; /* default 7 */
  /* The samples that are cleaned and searched at once: a multiple of RYLE_SEARCH_TIME_STEP.
   * Default: up to 32,768, or a quarter of a second of a live input. */
  int64_t gulp;
  const char *variant; /* of the searcher */

  const double *masked_bands; /* optional, [masked_band_count][2]: from and to, in Hz */
  int64_t masked_band_count;
  bool keep_channels;  /* as in ryle_cleaner_config */
  bool keep_broadband; /* the same; and events that DM 0 explains stay candidates */

  const char *second_path;     /* optional: the candidates again, as .csv or .cand */
  const char *const *pictures; /* optional: PNG files, for the best candidates in their order */
  int64_t picture_count;
} ryle_search_config;

typedef struct {
  size_t size;
  ryle_stage cleaner, searcher;
  int64_t candidates, pictures; /* that were written */
  int64_t undispersed;          /* events that were dropped as interference */
  double false_alarms;          /* the candidates that Gaussian noise is expected to give */
  double first_dm, last_dm, threshold;
  int64_t trials, coherent_trials, gulp;
  double in_masked_channels, missing, broadband; /* as in ryle_cleaner_counters */
} ryle_search_result;

/* Writes the candidates as they come, as CSV (.csv) or as heimdall does (.cand). The product's sink
 * gets them as RYLE_CANDIDATE_DATA: `values` has shape[0] of ryle_candidate. `samples` tells of the
 * powers that were searched. Both results are optional. */
RYLE_API ryle_status ryle_graph_add_search(ryle_graph *graph, const ryle_product *product,
                                           const ryle_search_config *config,
                                           ryle_pulsar_result *samples, ryle_search_result *result);

#endif
