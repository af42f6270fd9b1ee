#include "correlator/cpu/gather.h"

#include "core/error.h"
#include "core/integers.h"
#include "correlator/cpu/kernel.h"

#include <string.h>

enum { MOST_TIMES = SERIES_BYTES / 2 };

/* Plain ci8, with each TIME_GRAIN times side by side. */
static void copy_grains(const converter *how, const uint8_t *samples, int64_t start,
                        const int64_t *offsets, int64_t times, char *to) {
  if (times == TIME_GRAIN)
    memcpy(to, samples + start + offsets[0], 2L * TIME_GRAIN);
  else
    memcpy(to, samples + start + offsets[0], 2 * (size_t)times);
}

ryle_status gatherer_create(const correlator_problem *problem, bool to_floats, gatherer *how) {
  const sample_buffer *buffer = &problem->samples;
  how->problem = problem;
  how->time_is_fast = axis_offset(buffer, RYLE_TIME, min64(problem->times - 1, 4L * TIME_GRAIN)) <
                      axis_offset(buffer, RYLE_RECEIVER, 1);
  TRY(converter_create(buffer, to_floats, &how->converter));
  if (!to_floats && is_plain(buffer, RYLE_CI8) && has_runs(buffer, RYLE_TIME, TIME_GRAIN))
    how->converter.convert = copy_grains;
  return RYLE_OK;
}

void gatherer_destroy(gatherer *how) { converter_destroy(&how->converter); }

static void clear_flagged(const uint8_t *flags, int64_t flag_times, int64_t first_time,
                          int64_t times, int64_t sample_bytes, char *series) {
  int64_t first = first_time / flag_times, end = divide_up(first_time + times, flag_times);
  uint8_t any = 0;
  for (int64_t block = first; block < end; block++) any |= flags[block];
  for (int64_t block = first; any && block < end; block++) {
    if (!flags[block]) continue;
    int64_t from = max64(block * flag_times - first_time, 0);
    while (block + 1 < end && flags[block + 1]) block++;
    int64_t to = min64((block + 1) * flag_times - first_time, times);
    memset(series + from * sample_bytes, 0, (size_t)((to - from) * sample_bytes));
  }
}

void gather(const gatherer *how, const ryle_correlator_args *args, input_run inputs,
            int64_t first_time, int64_t times, char *series) {
  const correlator_problem *problem = how->problem;
  int64_t sample_bytes = how->converter.to_floats ? 2 * sizeof(float) : 2;
  int64_t starts[MOST_RUN_INPUTS], offsets[MOST_TIMES];
  for (int64_t i = 0; i < inputs.count; i++)
    starts[i] = series_offset(&problem->samples, inputs.channel, inputs.first + i * inputs.step);
  find_offsets(&problem->samples, RYLE_TIME, first_time, times, offsets);

  /* Follow the samples' order in memory: a grain of each input in turn, or each input whole. */
  int64_t together = how->time_is_fast ? 1 : inputs.count;
  for (int64_t first = 0; first < inputs.count; first += together)
    for (int64_t t = 0, grain; t < times; t += grain) {
      grain = min64(TIME_GRAIN - (first_time + t) % TIME_GRAIN, times - t);
      for (int64_t i = first; i < first + together; i++)
        how->converter.convert(&how->converter, args->samples, starts[i], offsets + t, grain,
                               series + i * SERIES_BYTES + t * sample_bytes);
    }

  for (int64_t i = 0; i < inputs.count; i++, series += SERIES_BYTES) {
    memset(series + times * sample_bytes, 0,
           (size_t)((round_up(times, TIME_GRAIN) - times) * sample_bytes));
    if (args->flags)
      clear_flagged(flag_row(problem, args->flags, inputs, i), problem->flag_times, first_time,
                    times, sample_bytes, series);
  }
}
