/* The CPU variant: the same steps on all threads, in pieces that suit the cache and vectors. */
#include "device/cpu.h"

#include "cleaner/problem.h"
#include "core/integers.h"

enum { TILE_CHANNELS = 64, TILE_TIMES = 128, COMMON_TIMES = 512 };

/* One binary runs anywhere: the loader picks the best of these. */
#if defined(__x86_64__) && !defined(__clang__)
#define CLONED __attribute__((flatten, target_clones("avx2", "default")))
#else
#define CLONED
#endif

/* Complete powers of one product, which most calls have. */
CLONED static void gather_plain(const gather_args *args, int beam, int channel, int first,
                                int times) {
  const cleaner_window *window = &args->window;
  cleaner_input input = args->input;
  int64_t to =
      ((int64_t)beam * window->channels + channel) * window->times + input.first_time + first;
  int64_t from = offset_of(&input.strides, beam, channel, first), step = input.strides.time;
  float *restrict values = window->values + to;
  unsigned char *restrict gains = window->gains + to;
  if (input.bytes)
    for (int t = 0; t < times; t++) values[t] = ((const uint8_t *)input.powers)[from + t * step];
  else
    for (int t = 0; t < times; t++) values[t] = ((const float *)input.powers)[from + t * step];
  for (int t = 0; t < times; t++) {
    float power = values[t] * input.scale;
    bool finite = fabsf(power) < 3e38f;
    values[t] = finite ? power : 0;
    gains[t] = finite ? FULL_GAIN : 0;
  }
}

static ryle_status gather(void *state, ryle_stream stream, const gather_args *args) {
  const cleaner_window *window = &args->window;
  const cleaner_input *input = &args->input;
  bool plain = input->powers && input->products == 1 && !input->weights && !input->flags;
#pragma omp parallel for collapse(3)
  for (int beam = 0; beam < window->beams; beam++)
    for (int lowest = 0; lowest < window->channels; lowest += TILE_CHANNELS)
      for (int first = 0; first < input->times; first += TILE_TIMES) {
        int times = (int)min64(TILE_TIMES, input->times - first);
        for (int channel = lowest; channel < min64(lowest + TILE_CHANNELS, window->channels);
             channel++) {
          if (plain && channel) {
            gather_plain(args, beam, channel, first, times);
            continue;
          }
          for (int t = first; t < first + times; t++) {
            float value;
            int gain = load_power(input, beam, channel, t, &value);
            store_power(window, beam, channel, input->first_time + t, value, gain);
          }
        }
      }
  return RYLE_OK;
}

CLONED static void measure(const cleaner_window *window, int row) { measure_row(window, row); }
CLONED static void write_out(const cleaner_window *window, int row) { write_row(window, row); }

CLONED static void add(const cleaner_window *window, int beam, int first) {
  float room[4 * COMMON_TIMES];
  add_channels(window, beam, first, (int)min64(COMMON_TIMES, window->times - first), room);
}

static ryle_status clean(void *state, ryle_stream stream, cleaner_window window) {
  int rows = window.beams * window.channels;
  for (; window.second_pass < (window.keep_broadband ? 1 : 2); window.second_pass++) {
#pragma omp parallel
    {
#pragma omp for
      for (int row = 0; row < rows; row++) measure(&window, row);
#pragma omp for
      for (int row = 0; row < rows; row++) judge_row(&window, row);
      if (!window.keep_broadband) {
#pragma omp for collapse(2)
        for (int beam = 0; beam < window.beams; beam++)
          for (int first = 0; first < window.times; first += COMMON_TIMES)
            add(&window, beam, first);
#pragma omp for
        for (int beam = 0; beam < window.beams; beam++) screen_times(&window, beam);
      }
    }
  }
#pragma omp parallel for
  for (int row = 0; row < rows; row++) write_out(&window, row);
  return RYLE_OK;
}

const cleaner_variant cleaner_cpu = {
    .traits = {.name = "cpu", .kind = RYLE_CPU},
    .gather = gather,
    .clean = clean,
};
