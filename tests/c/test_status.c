/* Messages, warnings, and structs from older and newer releases. */
#include "support.h"

#include <pthread.h>
#include <stdio.h>

static void the_headers_have_the_librarys_version(void **state) {
  char version[64];
  snprintf(version, sizeof version, "%d.%d.%d", RYLE_VERSION_MAJOR, RYLE_VERSION_MINOR,
           RYLE_VERSION_PATCH);
  assert_string_equal(version, ryle_version());
}

static void a_message_may_quote_the_one_before(void **state) {
  ryle_set_error("inner %d", 7);
  ryle_set_error("outer: %s", ryle_error());
  assert_string_equal(ryle_error(), "outer: inner 7");
}

static void a_long_message_keeps_its_start(void **state) {
  ryle_set_error("start%100000s", "end");
  assert_memory_equal(ryle_error(), "start ", 6);
  assert_in_range(strlen(ryle_error()), 1000, 99999);
}

static void *fail_and_warn(void *began_without_message) {
  *(bool *)began_without_message = !*ryle_error();
  ryle_set_error("another thread's");
  for (int i = 0; i < 10000; i++) ryle_warn("%s", "warning");
  return NULL;
}

/* Not atomic: it relies on warnings coming one at a time. */
static void count_warning(void *count, const char *message) {
  *(int *)count += !strcmp(message, "warning");
}

static void threads_keep_their_messages_and_share_the_handler(void **state) {
  pthread_t threads[4];
  bool began_without_message[4];
  int count = 0;
  ryle_set_error("this thread's");
  ryle_on_warning(count_warning, &count);
  for (int i = 0; i < 4; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, fail_and_warn, &began_without_message[i]),
                     0);
  for (int i = 0; i < 4; i++) {
    pthread_join(threads[i], NULL);
    assert_true(began_without_message[i]);
  }
  ryle_on_warning(NULL, NULL);
  ryle_warn("warning");
  assert_int_equal(count, 40000);
  assert_string_equal(ryle_error(), "this thread's");
}

static ryle_status try_config(ryle_device *device, const ryle_correlator_config *config) {
  ryle_correlator *correlator;
  ryle_status status = ryle_correlator_create(device, config, &correlator);
  ryle_correlator_destroy(correlator);
  return status;
}

static void members_that_an_older_caller_lacks_are_defaults(void **state) {
  ryle_correlator_config config = {.size = offsetof(ryle_correlator_config, variant),
                                   .type = RYLE_CI8,
                                   .receivers = 2,
                                   .times = 16,
                                   .variant = "past the end"};
  assert_ok(try_config(*state, &config));
}

static void members_of_a_newer_caller_must_be_zero(void **state) {
  struct {
    ryle_correlator_config known;
    int64_t added;
  } config = {{.size = sizeof config, .type = RYLE_CI8, .receivers = 2, .times = 16}, 0};
  assert_ok(try_config(*state, &config.known));
  config.added = INT64_C(1) << 60;
  assert_fails(try_config(*state, &config.known), RYLE_UNSUPPORTED, ryle_version());
}

static void a_forgotten_size_is_named(void **state) {
  assert_fails(try_config(*state, &(ryle_correlator_config){0}), RYLE_INVALID, "config.size is 0");
  assert_fails(ryle_device_describe(*state, &(ryle_device_info){.size = SIZE_MAX}), RYLE_INVALID,
               "set it to the struct's sizeof");
}

static void results_fill_just_the_size_given(void **state) {
  ryle_device_info older = {.size = offsetof(ryle_device_info, memory_bytes), .memory_bytes = -1};
  assert_ok(ryle_device_describe(*state, &older));
  assert_string_equal(older.name, "cpu");
  assert_int_equal(older.size, offsetof(ryle_device_info, memory_bytes));
  assert_int_equal(older.memory_bytes, -1);

  struct {
    ryle_device_info known;
    int64_t added;
  } newer = {{.size = sizeof newer}, -1};
  assert_ok(ryle_device_describe(*state, &newer.known));
  assert_int_equal(newer.known.size, sizeof newer);
  assert_int_equal(newer.added, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_headers_have_the_librarys_version),
      cmocka_unit_test(a_message_may_quote_the_one_before),
      cmocka_unit_test(a_long_message_keeps_its_start),
      cmocka_unit_test(threads_keep_their_messages_and_share_the_handler),
      cmocka_unit_test(members_that_an_older_caller_lacks_are_defaults),
      cmocka_unit_test(members_of_a_newer_caller_must_be_zero),
      cmocka_unit_test(a_forgotten_size_is_named),
      cmocka_unit_test(results_fill_just_the_size_given),
  };
  return cmocka_run_group_tests(tests, open_cpu, close_device);
}
