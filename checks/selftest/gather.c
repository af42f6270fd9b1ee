/* The gather's selftest, against the reference, with payloads at every alignment. */
#include "cases/random.h"
#include "cases/settings.h"
#include "core/arguments.h"
#include "selftest/selftest.h"

#include <ryle/gather.h>

#include <stdio.h>
#include <stdlib.h>

/* Each width of store, one piece and several, and more payloads than a gather from the host has
 * blocks. */
static const char *const problems[] = {
    "streams=5:packets=61:rows=122:run=64:host=1",
    "streams=7:packets=40:run=8192",
    "streams=3:packets=50:rows=3:run=7001",
    "streams=2:packets=70:rows=5:run=4100:host=1",
    "streams=1:packets=300:run=1",
    "streams=3:packets=45:run=65520",
};

enum { QUICK_PROBLEMS = 1, PAGE = 4096, GAP = 129 };

typedef struct {
  ryle_gather_config config;
  int64_t count, payload_bytes, pool_bytes;
  int64_t *offsets; /* of each payload in the pool; -1 if it is missing */
  const void **table;
  uint8_t *pool, *expected, *got;
  void *mapped_pool; /* as the device sees it */
} gather_test;

static ryle_status make_inputs(gather_test *test, uint64_t *random) {
  const ryle_gather_config *config = &test->config;
  test->count = config->streams * config->packets;
  test->payload_bytes = max64(config->rows, 1) * config->run_bytes;
  int64_t pitch = round_up(test->payload_bytes, 128) + GAP;
  test->pool_bytes = round_up(test->count * pitch, PAGE);
  test->offsets = calloc((size_t)test->count, sizeof *test->offsets);
  test->table = calloc((size_t)test->count, sizeof *test->table);
  test->pool = aligned_alloc(PAGE, (size_t)test->pool_bytes);
  test->expected = calloc((size_t)test->count, (size_t)test->payload_bytes);
  test->got = calloc((size_t)test->count, (size_t)test->payload_bytes);
  if (!test->offsets || !test->table || !test->pool || !test->expected || !test->got)
    return OUT_OF_MEMORY();
  for (int64_t i = 0; i < test->pool_bytes; i++) test->pool[i] = (uint8_t)random_bits(random);
  for (int64_t i = 0; i < test->count; i++)
    test->offsets[i] = random_below(random, 10) ? random_below(random, test->count) * pitch : -1;
  return RYLE_OK;
}

enum { POOL, TABLE, OUTPUT, BUFFERS };

static ryle_status run_call(gather_test *test, const selftest_target *target, ryle_gather *gather,
                            test_buffer buffers[static BUFFERS], uint8_t *result) {
  TRY(input_alloc(target, test->pool_bytes, &buffers[POOL]));
  TRY(buffer_set(target, &buffers[POOL], test->pool));
  const uint8_t *pool = test->config.from_host ? test->mapped_pool : buffers[POOL].memory;
  for (int64_t i = 0; i < test->count; i++)
    test->table[i] = test->offsets[i] < 0 ? NULL : pool + test->offsets[i];
  TRY(input_alloc(target, test->count * (int64_t)sizeof *test->table, &buffers[TABLE]));
  TRY(buffer_set(target, &buffers[TABLE], test->table));
  TRY(output_alloc(target, test->count * test->payload_bytes, &buffers[OUTPUT]));
  TRY(buffer_set(target, &buffers[OUTPUT], NULL));
  ryle_gather_args args = {
      .size = sizeof args, .payloads = buffers[TABLE].memory, .output = buffers[OUTPUT].memory};
  TRY(ryle_gather_run(gather, target->stream, &args));
  TRY(output_get(target, &buffers[OUTPUT], "output", result));
  for (int64_t i = 0; i < buffers[OUTPUT].bytes; i++)
    if (result[i] != test->expected[i])
      return FAIL(RYLE_DEVICE_FAILED, "byte %" PRId64 " is %d, not %d", i, result[i],
                  test->expected[i]);
  return RYLE_OK;
}

static ryle_status try_target(gather_test *test, selftest_target *target, uint64_t *random) {
  ryle_gather *gather;
  test_buffer buffers[BUFFERS] = {0};
  test->config.variant = target->variant;
  ryle_status status = ryle_gather_create(target->device, &test->config, &gather);
  target_created(target, status);
  if (target_is_running(target)) {
    if (random) status = make_inputs(test, random);
    if (!status)
      status = ryle_pin_mapped(target->device, test->pool, test->pool_bytes, &test->mapped_pool);
    if (!status) {
      status = run_call(test, target, gather, buffers, random ? test->expected : test->got);
      ryle_unpin(target->device, test->pool);
    }
    if (status) target_fails(target, "%s", ryle_error());
  }
  ryle_gather_destroy(gather);
  for (int i = 0; i < BUFFERS; i++) buffer_free(target, &buffers[i]);
  return status;
}

static ryle_status run(selftest_case *given) {
  gather_test test = {.config.size = sizeof test.config};
  int64_t from_host = 0;
  const setting settings[] = {
      {"streams", SETTING_COUNT, &test.config.streams, NULL},
      {"packets", SETTING_COUNT, &test.config.packets, NULL},
      {"rows", SETTING_COUNT, &test.config.rows, NULL},
      {"run", SETTING_COUNT, &test.config.run_bytes, NULL},
      {"host", SETTING_COUNT, &from_host, NULL},
  };
  TRY(read_settings(given->problem, settings, COUNT_OF(settings)));
  test.config.from_host = from_host;
  selftest_target reference = {.device = given->cpu, .variant = "reference"};
  ryle_status status = try_target(&test, &reference, &given->random);
  for (int i = 0; !status && i < given->target_count; i++)
    try_target(&test, &given->targets[i], NULL);
  void *arrays[] = {test.offsets, test.table, test.pool, test.expected, test.got};
  for (int i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  return status;
}

static const selftest_problems listed = {problems, problems, COUNT_OF(problems), QUICK_PROBLEMS,
                                         NULL};

const selftest_block gather_selftest = {"gather", ryle_gather_variant, &listed, run};
