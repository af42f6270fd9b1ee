#include "correlator/cpu/gather.h"

#include "core/error.h"
#include "core/integers.h"

#include <string.h>

enum { MOST_TIMES = SERIES_BYTES / 2, PREFETCH_TIMES = 2 * TIME_GRAIN };

ryle_status gatherer_create(const correlator_problem *problem, const cpu_kernel *kernel,
                            gatherer *how) {
  bool to_floats = kernel->takes_floats;
  const sample_buffer *buffer = &problem->samples;
  how->problem = problem;
  how->step_times = max64(kernel->step_times, TIME_GRAIN);
  how->time_is_fast = axis_offset(buffer, RYLE_TIME, min64(problem->times - 1, 4L * TIME_GRAIN)) <
                      axis_offset(buffer, RYLE_RECEIVER, 1);
  how->copies_grains =
      !to_floats && is_plain(buffer, RYLE_CI8) && has_runs(buffer, RYLE_TIME, TIME_GRAIN);
  return converter_create(buffer, to_floats, &how->converter);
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

/* A strip's grains are too short a run for the processor to prefetch, so it is told to. */
static void copy_grains(const uint8_t *samples, const int64_t *starts, int64_t count,
                        int64_t offset, int64_t later_offset, char *to) {
  for (int64_t i = 0; i < count; i++) {
    __builtin_prefetch(samples + starts[i] + later_offset, 0, 2);
    memcpy(to + i * SERIES_BYTES, samples + starts[i] + offset, 2L * TIME_GRAIN);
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
      if (how->copies_grains && grain == TIME_GRAIN) {
        copy_grains(args->samples, starts + first, together, offsets[t],
                    offsets[min64(t + PREFETCH_TIMES, times - 1)],
                    series + first * SERIES_BYTES + 2 * t);
        continue;
      }
      for (int64_t i = first; i < first + together; i++)
        how->converter.convert(&how->converter, args->samples, starts[i], offsets + t, grain,
                               series + i * SERIES_BYTES + t * sample_bytes);
    }

  for (int64_t i = 0; i < inputs.count; i++, series += SERIES_BYTES) {
    memset(series + times * sample_bytes, 0,
           (size_t)((round_up(times, how->step_times) - times) * sample_bytes));
    if (args->flags)
      clear_flagged(flag_row(problem, args->flags, inputs, i), problem->flag_times, first_time,
                    times, sample_bytes, series);
  }
}
