/* The reader's blocks and flags, against a model, for VDIF that is lossy and out of order. */
#include "support.h"

#include <ryle/reader.h>

#include <stdio.h>
#include <unistd.h>

/* More frames than may pass a late one, so that the reader has to give up on lost ones. */
enum { THREADS = 3, SETS = 30000, FRAME_TIMES = 12, CHANNELS = 2, PER_SECOND = 1000, SHUFFLE = 50 };

static char path[] = "/tmp/ryle-reader-XXXXXX";

static uint32_t mixed(int64_t value) {
  uint64_t bits = (uint64_t)value * 0x9e3779b97f4a7c15u;
  return (uint32_t)((bits ^ bits >> 29) * 0xbf58476d1ce4e5b9u >> 32);
}

static uint8_t code_of(int64_t time, int64_t thread, int64_t channel) {
  return (uint8_t)mixed((time * THREADS + thread) * CHANNELS + channel);
}

/* Single frames, a long outage of one thread, and a longer one of all. */
static bool is_lost(int64_t set, int64_t thread) {
  return (set % (SETS - 1) && mixed(set * THREADS + thread) % 500 == 0) ||
         (thread == 1 && set >= 2000 && set < 12000) || (set >= 14000 && set < 20000);
}

static void write_frame(FILE *file, int64_t set, int64_t thread) {
  uint32_t header[8] = {set / PER_SECOND, 40 << 24 | set % PER_SECOND,
                        1 << 24 | (32 + FRAME_TIMES * CHANNELS) / 8, 7 << 26 | thread << 16};
  fwrite(header, sizeof header, 1, file);
  for (int i = 0; i < FRAME_TIMES * CHANNELS; i++)
    fputc(code_of(set * FRAME_TIMES + i / CHANNELS, thread, i % CHANNELS), file);
}

static int write_recording(void **state) {
  FILE *file = fdopen(mkstemp(path), "wb");
  require(file, "cannot create %s", path);
  for (int64_t place = 0; place < SETS * THREADS; place++) {
    int64_t frame = place - place % SHUFFLE + place * 37 % SHUFFLE;
    if (!is_lost(frame / THREADS, frame % THREADS))
      write_frame(file, frame / THREADS, frame % THREADS);
  }
  return fclose(file);
}

static int remove_recording(void **state) { return unlink(path); }

/* Returns how many samples are flagged. */
static int64_t check_block(const ryle_reader_config *config, const ryle_reader_info *info,
                           const ryle_reader_buffer *plan, const ryle_reader_block *block,
                           int64_t start) {
  int64_t flagged = 0, receivers = info->shape.receivers;
  for (int64_t row = 0; row < info->shape.channels * receivers; row++)
    for (int64_t i = 0; i < block->times; i++) {
      int64_t at = block->first_time + i, time = start + i;
      int64_t thread = config->first_receiver + row % receivers;
      bool flag = block->flagged && block->flags[(row * plan->times + at) / info->flag_times];
      require(flag == is_lost(time / FRAME_TIMES, thread), "wrong flag at time %ld", (long)time);
      int64_t offset = ryle_layout_offset(&plan->layout, RYLE_TIME, at) +
                       ryle_layout_offset(&plan->layout, RYLE_RECEIVER, row % receivers) +
                       ryle_layout_offset(&plan->layout, RYLE_CHANNEL, row / receivers);
      uint8_t code = code_of(time, thread, config->first_channel + row / receivers);
      require(flag || ((uint8_t *)block->samples)[offset] == code, "wrong code at time %ld",
              (long)time);
      flagged += flag;
    }
  return flagged;
}

static void check_reading(ryle_reader_config config, const char *name, int64_t buffer_times) {
  config.size = sizeof config;
  config.paths = &name;
  config.path_count = 1;
  ryle_reader *reader;
  ryle_reader_info info = {.size = sizeof info};
  ryle_reader_buffer plan = {.size = sizeof plan};
  assert_ok(ryle_reader_open(&config, &reader));
  assert_ok(ryle_reader_describe(reader, &info));
  assert_ok(ryle_reader_plan(reader, buffer_times, &plan));
  ryle_reader_block block = {.size = sizeof block};
  block.samples = malloc(plan.sample_bytes);
  block.flags = malloc(plan.flag_bytes);
  int64_t time = config.first_time, flagged = 0;
  do {
    assert_ok(ryle_reader_read(reader, &block));
    flagged += check_block(&config, &info, &plan, &block, time);
    time += block.times;
  } while (block.times);
  assert_int_equal(time, config.times ? config.first_time + config.times : SETS * FRAME_TIMES);
  ryle_reader_counters counters = {.size = sizeof counters};
  assert_ok(ryle_reader_read_counters(reader, &counters));
  assert_int_equal(counters.missing_samples, flagged);
  assert_int_equal(counters.unused_frames + counters.invalid_frames + counters.leftover_bytes, 0);
  ryle_reader_close(reader);
  free(block.samples);
  free(block.flags);
}

static void any_size_of_buffer(void **state) {
  for (int64_t times = 1; times <= 1000000; times *= 100)
    check_reading((ryle_reader_config){0}, path, times);
}

static void selections(void **state) {
  check_reading((ryle_reader_config){.first_receiver = 1, .receivers = 1, .first_channel = 1}, path,
                999);
  check_reading((ryle_reader_config){.first_time = 170001, .times = 80000}, path, 5000);
  check_reading((ryle_reader_config){.first_time = SETS * FRAME_TIMES - 1000}, path, 100);
}

static void bad_arguments(void **state) {
  const char *paths[] = {path, "/nonexistent"};
  ryle_reader_config config = {.size = sizeof config, .paths = paths, .path_count = 2};
  ryle_reader *reader;
  assert_fails(ryle_reader_open(&config, &reader), RYLE_IO_FAILED, "/nonexistent");
  assert_null(reader);
  config.side_by_side = 3;
  assert_fails(ryle_reader_open(&config, &reader), RYLE_INVALID, "equal count");
  config.side_by_side = config.path_count = 1;
  assert_ok(ryle_reader_open(&config, &reader));
  uint32_t buffer[1];
  ryle_reader_block block = {.size = sizeof block, .samples = buffer, .flags = (uint8_t *)buffer};
  assert_fails(ryle_reader_read(reader, &block), RYLE_INVALID, "ryle_reader_plan");
  ryle_reader_close(reader);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(any_size_of_buffer),
                                     cmocka_unit_test(selections), cmocka_unit_test(bad_arguments)};
  return cmocka_run_group_tests(tests, write_recording, remove_recording);
}
