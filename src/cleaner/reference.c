/* The definition of the cleaner: the steps of cleaner_abi.h, one after another. */
#include "cleaner/problem.h"

static ryle_status gather(void *state, ryle_stream stream, const gather_args *args) {
  for (int beam = 0; beam < args->window.beams; beam++)
    for (int channel = 0; channel < args->window.channels; channel++)
      for (int t = 0; t < args->input.times; t++) {
        float value;
        int gain = load_power(&args->input, beam, channel, t, &value);
        store_power(&args->window, beam, channel, args->input.first_time + t, value, gain);
      }
  return RYLE_OK;
}

static ryle_status clean(void *state, ryle_stream stream, cleaner_window window) {
  int rows = window.beams * window.channels;
  for (; window.second_pass < 2; window.second_pass++) {
    for (int row = 0; row < rows; row++) measure_row(&window, row);
    for (int row = 0; row < rows; row++) judge_row(&window, row);
    if (window.keep_broadband) break;
    for (int beam = 0; beam < window.beams; beam++) {
      float room[4];
      for (int t = 0; t < window.times; t++) add_channels(&window, beam, t, 1, room);
      screen_times(&window, beam);
    }
  }
  for (int row = 0; row < rows; row++) write_row(&window, row);
  return RYLE_OK;
}

const cleaner_variant cleaner_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .gather = gather,
    .clean = clean,
};
