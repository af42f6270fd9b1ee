/* The dedisperser's and the folder's streams, and what their calls refuse. */
#include "support.h"

#include <ryle/ryle.h>

#include <math.h>

enum { TIMES = 4096 };

static _Alignas(16) float samples[2 * TIMES], output[4 * TIMES];

static ryle_dedisperser_config dedisperser_config(void) {
  return (ryle_dedisperser_config){.size = sizeof(ryle_dedisperser_config),
                                   .type = RYLE_CF32,
                                   .times = TIMES,
                                   .rate = 1e6,
                                   .frequency = 400e6,
                                   .dm = 1,
                                   .variant = "reference"};
}

static void test_output_starts_after_the_latency_and_a_flush_gives_the_rest(void **state) {
  ryle_dedisperser *dedisperser;
  ryle_dedisperser_config config = dedisperser_config();
  ryle_dedisperser_info info = {.size = sizeof info};
  assert_ok(ryle_dedisperser_create(*state, &config, &dedisperser));
  assert_ok(ryle_dedisperser_describe(dedisperser, &info));
  assert_true(info.output_bytes <= (int64_t)sizeof output && info.before + info.after > 130);
  assert_int_equal(ryle_dedisperser_output_count(dedisperser, info.latency - 1), 0);
  assert_int_equal(ryle_dedisperser_output_count(dedisperser, info.latency), info.segment_step);

  int64_t made = ryle_dedisperser_output_count(dedisperser, TIMES), flushed;
  ryle_dedisperser_args args = {.size = sizeof args, .samples = samples, .output = output};
  args.first_output = info.output_times - made + 1;
  assert_fails(ryle_dedisperser_run(dedisperser, NULL, &args), RYLE_INVALID, "output_times");
  args.first_output = 0;
  args.flags = (const uint8_t *)samples;
  assert_fails(ryle_dedisperser_run(dedisperser, NULL, &args), RYLE_INVALID, "flag_times");
  args.flags = NULL;
  assert_ok(ryle_dedisperser_run(dedisperser, NULL, &args));
  assert_ok(ryle_dedisperser_flush(dedisperser, NULL, &args, &flushed));
  assert_int_equal(made + flushed, TIMES - info.first_sample - info.after);
  ryle_dedisperser_destroy(dedisperser);
}

static void test_sizes_reach_long_transforms_and_refuse_a_band_below_zero(void **state) {
  ryle_dedisperser_config config = dedisperser_config();
  ryle_dedisperser_info info = {.size = sizeof info};
  config.rate = 100e6;
  config.dm = 40;
  assert_ok(ryle_dedisperser_sizes(&config, &info));
  double late = RYLE_DISPERSION * 40 * (pow(350e6, -2) - pow(400e6, -2)) * config.rate;
  assert_int_equal(info.fft_length, 1 << 27);
  assert_true((double)info.after > late && (double)info.after < 1.05 * late);
  config.frequency = 50e6;
  assert_fails(ryle_dedisperser_sizes(&config, &info), RYLE_INVALID, "sky frequency");
}

static void test_the_folder_refuses_models_that_would_lose_samples(void **state) {
  ryle_folder *folder;
  ryle_folder_config config = {.size = sizeof config,
                               .times = 100,
                               .sample_seconds = 1,
                               .bins = 4,
                               .period = 40,
                               .subintegration_turns = 1};
  double coefficients[] = {1000, 1 / 20.0}, sums[16];
  int64_t counts[16];
  ryle_folder_phase phase = {.size = sizeof phase, .terms = 2, .coefficients = coefficients};
  ryle_folder_args args = {.size = sizeof args, .samples = samples, .sums = sums, .counts = counts};
  assert_ok(ryle_folder_create(*state, &config, &folder));
  assert_fails(ryle_folder_set_phase(folder, NULL, &phase), RYLE_INVALID, "a period of 20");
  coefficients[1] = 1 / 40.0;
  assert_ok(ryle_folder_set_phase(folder, NULL, &phase));
  assert_fails(ryle_folder_run(folder, NULL, &args), RYLE_INVALID, "near 0");

  assert_ok(ryle_folder_reset(folder, NULL));
  assert_int_equal(ryle_folder_output_count(folder, 100), 2);
  assert_ok(ryle_folder_run(folder, NULL, &args));
  for (int bin = 0; bin < 8; bin++) assert_int_equal(counts[bin], 10);
  assert_fails(ryle_folder_set_phase(folder, NULL, &phase), RYLE_INVALID, "from");
  ryle_folder_destroy(folder);
}

static void test_a_period_of_whole_samples_gives_each_bin_its_own(void **state) {
  enum { BINS = 1024 };
  static double sums[BINS];
  static int64_t counts[BINS];
  ryle_folder *folder;
  ryle_folder_config config = {.size = sizeof config,
                               .times = TIMES,
                               .sample_seconds = 64e-6,
                               .bins = BINS,
                               .period = 65.536e-3};
  ryle_folder_args args = {.size = sizeof args, .samples = output, .sums = sums, .counts = counts};
  for (int t = 0; t < TIMES; t++) output[t] = (float)(t % BINS);
  assert_ok(ryle_folder_create(*state, &config, &folder));
  for (int call = 0; call < 100; call++) assert_ok(ryle_folder_run(folder, NULL, &args));
  assert_ok(ryle_folder_flush(folder, NULL, &args, NULL));
  for (int bin = 0; bin < BINS; bin++) assert_true(counts[bin] == 400 && sums[bin] == 400 * bin);
  ryle_folder_destroy(folder);
}

static void test_the_parts_of_a_band_line_up_with_the_whole(void **state) {
  ryle_dedisperser_config config = dedisperser_config();
  ryle_dedisperser_info whole = {.size = sizeof whole}, part = whole;
  config.input_channels = config.channels = 4;
  config.align = true;
  assert_ok(ryle_dedisperser_sizes(&config, &whole));
  config.all_channels = 4;
  config.first_channel = 2;
  config.input_channels = 1;
  ryle_dedisperser *dedisperser;
  double frequencies[4];
  assert_ok(ryle_dedisperser_create(*state, &config, &dedisperser));
  assert_ok(ryle_dedisperser_describe(dedisperser, &part));
  assert_ok(ryle_dedisperser_frequencies(dedisperser, frequencies));
  assert_true(frequencies[0] == 400.125e6 && frequencies[3] == 400.875e6);
  assert_true(part.latency == whole.latency && part.first_sample == whole.first_sample);
  ryle_dedisperser_destroy(dedisperser);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_output_starts_after_the_latency_and_a_flush_gives_the_rest),
      cmocka_unit_test(test_sizes_reach_long_transforms_and_refuse_a_band_below_zero),
      cmocka_unit_test(test_the_folder_refuses_models_that_would_lose_samples),
      cmocka_unit_test(test_a_period_of_whole_samples_gives_each_bin_its_own),
      cmocka_unit_test(test_the_parts_of_a_band_line_up_with_the_whole),
  };
  return cmocka_run_group_tests(tests, open_cpu, close_device);
}
