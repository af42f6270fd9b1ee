/* Devices, their memory, streams and events. */
#include "core/integers.h"
#include "support.h"

static void a_device_opens_by_the_name_that_it_gives(void **state) {
  ryle_device_info info = {.size = sizeof info}, twin_info = {.size = sizeof twin_info};
  assert_ok(ryle_device_describe(*state, &info));
  assert_true(*info.model && *info.software && info.memory_bytes > 0 && info.compute_units > 0);
  ryle_device *twin;
  assert_ok(ryle_device_open(info.name, &twin));
  assert_ok(ryle_device_describe(twin, &twin_info));
  assert_string_equal(twin_info.model, info.model);
  ryle_device_close(twin);
}

static void auto_takes_a_gpu_if_there_is_one(void **state) {
  ryle_device *device;
  ryle_device_info info = {.size = sizeof info};
  assert_ok(ryle_device_open(NULL, &device));
  assert_ok(ryle_device_describe(device, &info));
  assert_int_equal(info.kind, gpu_expected() ? RYLE_CUDA : RYLE_CPU);
  ryle_device_close(device);
}

static void wrong_names_differ_from_absent_devices(void **state) {
  const char *wrong[] = {"", "gpu", "cuda:", "cuda:-1", "cuda:0x", "cuda: 0", "opencl:a", "cpu:0"};
  ryle_device *device = *state;
  for (int i = 0; i < COUNT_OF(wrong); i++)
    assert_fails(ryle_device_open(wrong[i], &device), RYLE_INVALID, "it must be auto, cpu");
  assert_null(device);
  const char *absent[] = {"cuda:999", "opencl:999", "cuda:sm_11"};
  for (int i = 0; i < COUNT_OF(absent); i++) {
    assert_int_equal(ryle_device_open(absent[i], &device), RYLE_UNSUPPORTED);
    assert_null(device);
  }
}

static void an_event_orders_two_streams(void **state) {
  enum { BYTES = 1 << 20, FILLED = 1001 };
  ryle_device *device = *state;
  uint8_t *host, *first, *second;
  ryle_stream producer, consumer;
  ryle_event *start, *ready;
  assert_ok(ryle_alloc_host(device, 2 * BYTES, (void **)&host));
  assert_ok(ryle_alloc(device, BYTES, (void **)&first));
  assert_ok(ryle_alloc(device, BYTES, (void **)&second));
  assert_int_equal(((uintptr_t)first | (uintptr_t)second) % 128, 0);
  assert_ok(ryle_stream_create(device, &producer));
  assert_ok(ryle_stream_create(device, &consumer));
  assert_ok(ryle_event_create(device, &start));
  assert_ok(ryle_event_create(device, &ready));
  assert_ok(ryle_event_finish(device, ready)); /* never recorded */
  for (int i = 0; i < BYTES; i++) host[i] = (uint8_t)(i % 251);

  assert_ok(ryle_event_record(device, producer, start));
  assert_ok(ryle_upload(device, producer, first, host, BYTES));
  assert_ok(ryle_fill(device, producer, first + 3, 255, FILLED));
  assert_ok(ryle_event_record(device, producer, ready));
  assert_ok(ryle_stream_await(device, consumer, ready));
  assert_ok(ryle_copy(device, consumer, second, first, BYTES));
  assert_ok(ryle_download(device, consumer, host + BYTES, second, BYTES));
  assert_ok(ryle_stream_finish(device, consumer));

  memset(host + 3, 255, FILLED);
  assert_memory_equal(host + BYTES, host, BYTES);
  double seconds = -1;
  assert_ok(ryle_event_seconds(device, start, ready, &seconds));
  assert_true(seconds >= 0);

  ryle_event_destroy(device, start);
  ryle_event_destroy(device, ready);
  ryle_stream_destroy(device, producer);
  ryle_stream_destroy(device, consumer);
  ryle_free(device, first);
  ryle_free(device, second);
  ryle_free_host(device, host);
}

static void too_much_memory_is_refused_and_does_no_harm(void **state) {
  void *memory = state;
  assert_fails(ryle_alloc(*state, INT64_C(1) << 50, &memory), RYLE_NO_MEMORY, "memory");
  assert_null(memory);
  assert_fails(ryle_alloc(*state, -1, &memory), RYLE_INVALID, "bytes is -1");
  assert_ok(ryle_alloc(*state, 1, &memory));
  ryle_free(*state, memory);
}

static void null_is_refused_unless_nothing_is_asked(void **state) {
  void *memory;
  assert_ok(ryle_alloc(*state, 0, &memory));
  assert_ok(ryle_upload(*state, NULL, memory, NULL, 0));
  ryle_free(*state, memory);
  ryle_device_close(NULL);
  assert_fails(ryle_alloc(NULL, 1, &memory), RYLE_INVALID, "device is NULL");
  assert_fails(ryle_upload(*state, NULL, NULL, "x", 1), RYLE_INVALID, "to is NULL");
  assert_fails(ryle_download(*state, NULL, &memory, NULL, 1), RYLE_INVALID, "from is NULL");
  assert_fails(ryle_event_record(*state, NULL, NULL), RYLE_INVALID, "event is NULL");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_device_opens_by_the_name_that_it_gives),
      cmocka_unit_test(auto_takes_a_gpu_if_there_is_one),
      cmocka_unit_test(wrong_names_differ_from_absent_devices),
      cmocka_unit_test(an_event_orders_two_streams),
      cmocka_unit_test(too_much_memory_is_refused_and_does_no_harm),
      cmocka_unit_test(null_is_refused_unless_nothing_is_asked),
  };
  return run_on_each_device(tests);
}
