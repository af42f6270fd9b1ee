#include "cases/searching.h"

#include "cases/settings.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <ryle/dedisperser.h>

#include <stdlib.h>

/* The channels run from `top` to `bottom`, in MHz. A `gap` moves the second half of them, and with
 * a `shuffle` that has no factor in common with their number, channel c lies at c * shuffle. */
ryle_status read_searching(const char *text, searching *problem) {
  *problem = (searching){.config.size = sizeof problem->config, .calls = 1};
  ryle_searcher_config *config = &problem->config;
  double top = 1581, bottom = 1181, gap = 0, microseconds = 64, dm_step = 0;
  int64_t shuffle = 1;
  const setting settings[] = {
      {"beams", SETTING_COUNT, &config->beams, NULL},
      {"channels", SETTING_COUNT, &config->channels, NULL},
      {"times", SETTING_COUNT, &config->times, NULL},
      {"calls", SETTING_COUNT, &problem->calls, NULL},
      {"last-times", SETTING_COUNT, &problem->last_times, NULL},
      {"top", SETTING_REAL, &top, NULL},
      {"bottom", SETTING_REAL, &bottom, NULL},
      {"gap", SETTING_REAL, &gap, NULL},
      {"shuffle", SETTING_COUNT, &shuffle, NULL},
      {"microseconds", SETTING_REAL, &microseconds, NULL},
      {"first-dm", SETTING_REAL, &config->first_dm, NULL},
      {"last-dm", SETTING_REAL, &config->last_dm, NULL},
      {"coherent-dm", SETTING_REAL, &config->coherent_dm, NULL},
      {"dms", SETTING_COUNT, &config->dm_count, NULL},
      {"dm-step", SETTING_REAL, &dm_step, NULL},
      {"threshold", SETTING_REAL, &config->threshold, NULL},
      {"widest", SETTING_COUNT, &config->widest, NULL},
  };
  TRY(read_settings(text, settings, COUNT_OF(settings)));
  int64_t channels = config->channels;
  TRY(check_range("channels", channels, 1, 1 << 20));
  TRY(check_range("dms", config->dm_count, 0, 1 << 20));
  TRY(check_range("calls", problem->calls, 1, 1 << 20));
  TRY(check_range("shuffle", shuffle, 1, 1 << 20));
  config->frequencies = problem->frequencies = calloc((size_t)channels, sizeof(double));
  problem->dms = calloc((size_t)config->dm_count + 1, sizeof(double));
  if (!problem->frequencies || !problem->dms) return OUT_OF_MEMORY();
  double spacing = (bottom - top) / (double)channels;
  for (int64_t channel = 0; channel < channels; channel++) {
    int64_t place = channel * shuffle % channels;
    problem->frequencies[channel] =
        1e6 * (top + spacing * (double)place + (2 * place >= channels ? gap : 0));
  }
  for (int64_t i = 0; i < config->dm_count; i++)
    problem->dms[i] = config->first_dm + dm_step * (double)i;
  if (config->dm_count) config->dms = problem->dms;
  config->beams = max64(config->beams, 1);
  config->channel_width = 1e6 * spacing;
  config->sample_seconds = 1e-6 * microseconds;
  return RYLE_OK;
}

void free_searching(searching *problem) {
  free(problem->frequencies);
  free(problem->dms);
}

ryle_status checked_lags(const searching *problem, const ryle_searcher *searcher,
                         const ryle_searcher_info *info, int64_t trial, int64_t *lags) {
  const ryle_searcher_config *config = &problem->config;
  TRY(ryle_searcher_lags(searcher, trial, lags));
  const ryle_search_trial *own = &info->trials[trial];
  double lowest = INFINITY, tolerance = config->dms ? 1 : 1.75;
  for (int64_t channel = 0; channel < config->channels; channel++)
    lowest = fmin(lowest, problem->frequencies[channel]);
  for (int64_t channel = 0; channel < config->channels; channel++) {
    double lag = RYLE_DISPERSION * own->dm *
                 (pow(lowest, -2) - pow(problem->frequencies[channel], -2)) /
                 (config->sample_seconds * (double)own->decimation);
    if (lags[channel] < 0 || fabs((double)lags[channel] - lag) > tolerance + 1e-6)
      return FAIL(RYLE_DEVICE_FAILED, "channel %" PRId64 " lags by %" PRId64 " at DM %g, not %.2f",
                  channel, lags[channel], own->dm, lag);
  }
  return RYLE_OK;
}
