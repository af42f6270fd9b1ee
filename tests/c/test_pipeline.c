/* The pipeline's jobs through the C API, on a small raw recording. */
#include "support.h"

#include <ryle/io.h>

#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { TIMES = 20000, LAG = 37, BLOCK = 4096 };

static char folder[] = "/tmp/ryle-test-XXXXXX";
static int8_t samples[TIMES][2][2]; /* receiver 1 has the signal of receiver 0, LAG times later */

static ryle_job open_job(ryle_device *device, const char *path) {
  ryle_layout axes;
  assert_ok(ryle_layout_parse("time,receiver=2", &axes));
  ryle_reader_config config = {.size = sizeof config,
                               .paths = (const char *[]){"input"},
                               .path_count = 1,
                               .format = "raw",
                               .type = RYLE_CI8,
                               .axes = &axes,
                               .given = RYLE_FACT_RATE,
                               .rate = 1e6};
  ryle_job job = {.size = sizeof job, .device = device, .path = path, .block_times = BLOCK};
  assert_ok(ryle_reader_open(&config, &job.reader));
  return job;
}

/* Reads the end of a file, and removes it. */
static void take_tail(const char *path, void *tail, size_t bytes) {
  FILE *file = fopen(path, "rb");
  require(file && !fseek(file, -(long)bytes, SEEK_END) && fread(tail, bytes, 1, file) == 1,
          "cannot read %s", path);
  fclose(file);
  unlink(path);
}

static bool two_blocks(void *context, int64_t done, int64_t total) { return done < 2 * BLOCK; }

static void test_a_stopped_job_keeps_what_it_read(void **state) {
  ryle_job job = open_job(*state, "sums.npy");
  job.progress = two_blocks;
  ryle_job_result result = {.size = sizeof result};
  assert_ok(ryle_correlate(&job, &(ryle_correlate_config){.size = sizeof(ryle_correlate_config)},
                           &result));
  ryle_reader_close(job.reader);
  assert_true(result.stopped);
  assert_int_equal(result.times, 2 * BLOCK);
  int64_t power = 0;
  for (int t = 0; t < 2 * BLOCK; t++)
    power += samples[t][0][0] * samples[t][0][0] + samples[t][0][1] * samples[t][0][1];
  double sums[3][2];
  take_tail("sums.npy", sums, sizeof sums);
  assert_int_equal((int64_t)sums[0][0], power);
}

static void test_every_stage_together_makes_a_delayed_copy_coherent(void **state) {
  ryle_job job = open_job(*state, "sums.npy");
  ryle_channelizer_config bank = {.size = sizeof bank,
                                  .channels = 8,
                                  .remove_dc = true,
                                  .delays = (const double[]){0, LAG / 1e6}};
  ryle_correlate_config config = {.size = sizeof config,
                                  .channelizer = &bank,
                                  .precision = RYLE_CI8,
                                  .kurtosis_times = 64,
                                  .kurtosis_sigma = 6,
                                  .average = 8};
  assert_ok(ryle_correlate(&job, &config, NULL));
  ryle_reader_close(job.reader);
  float sums[3][2];
  take_tail("sums.npy", sums, sizeof sums);
  assert_true(sums[1][0] > 0.999 * sqrtf(sums[0][0] * sums[2][0]));
}

static void test_convert_decodes(void **state) {
  ryle_job job = open_job(*state, "samples.npy");
  assert_ok(ryle_convert(&job, &(ryle_convert_config){.size = sizeof(ryle_convert_config)}, NULL));
  ryle_reader_close(job.reader);
  float last[2];
  take_tail("samples.npy", last, sizeof last);
  assert_int_equal((int)last[0], samples[TIMES - 1][1][0]);
  assert_int_equal((int)last[1], samples[TIMES - 1][1][1]);
}

static void test_the_lag_is_found(void **state) {
  ryle_job job = open_job(NULL, NULL);
  ryle_lag lags[2];
  ryle_status status =
      ryle_find_lags(&job, &(ryle_lags_config){.size = sizeof(ryle_lags_config)}, lags);
  ryle_reader_close(job.reader);
  if (status == RYLE_UNSUPPORTED) skip(); /* built without FFTW */
  assert_ok(status);
  assert_true(fabs(lags[1].samples - LAG) < 0.01 && lags[1].confidence > 0.9999);
}

static void test_a_refused_job_leaves_no_file(void **state) {
  ryle_job job = open_job(*state, "sums.uvh5");
  ryle_correlate_config config = {.size = sizeof config};
  assert_fails(ryle_correlate(NULL, &config, NULL), RYLE_INVALID, "job");
  assert_fails(ryle_correlate(&job, &config, NULL), RYLE_INVALID, "antennas");
  ryle_reader_close(job.reader);
  assert_int_not_equal(access("sums.uvh5", F_OK), 0);
}

static bool write_input(void) {
  uint32_t state = 1;
  for (int t = 0; t < TIMES; t++)
    for (int part = 0; part < 2; part++) {
      state = state * 1664525 + 1013904223;
      samples[t][0][part] = samples[(t + LAG) % TIMES][1][part] =
          (int8_t)((int)(state >> 24) - 128);
    }
  FILE *file = fopen("input", "wb");
  if (!file) return false;
  size_t written = fwrite(samples, sizeof samples, 1, file);
  return !fclose(file) && written;
}

int main(void) {
  if (!mkdtemp(folder) || chdir(folder) || !write_input()) return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_stopped_job_keeps_what_it_read),
      cmocka_unit_test(test_every_stage_together_makes_a_delayed_copy_coherent),
      cmocka_unit_test(test_convert_decodes),
      cmocka_unit_test(test_the_lag_is_found),
      cmocka_unit_test(test_a_refused_job_leaves_no_file),
  };
  int failures = run_on_each_device(tests);
  return failures || unlink("input") || rmdir(folder);
}
