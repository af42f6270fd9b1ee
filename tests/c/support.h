/* What the C tests share: cmocka, assertions on statuses, and the devices to test on. */
#ifndef RYLE_TESTS_SUPPORT_H
#define RYLE_TESTS_SUPPORT_H

#include <ryle/ryle.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Unlike cmocka's own assertions, this shows the static analyser that a failure does not return. */
#define require(condition, ...)                                                                    \
  do {                                                                                             \
    if (condition) break;                                                                          \
    fail_msg(__VA_ARGS__);                                                                         \
    abort();                                                                                       \
  } while (0)

#define assert_ok(call) require((call) == RYLE_OK, "%s: %s", #call, ryle_error())

/* The call gives `status`, and its message contains `words`. */
#define assert_fails(call, status, words)                                                          \
  do {                                                                                             \
    ryle_set_error("no message");                                                                  \
    int given = (call);                                                                            \
    require(given == (status) && strstr(ryle_error(), words), "%s gave status %d and \"%s\"",      \
            #call, given, ryle_error());                                                           \
  } while (0)

/* What main returns when it lacks something: CTest counts a skip, but under CI it is a failure. */
static inline int cannot_run(const char *reason) {
  const char *ci = getenv("CI");
  print_message("cannot run: %s\n", reason);
  return ci && !strcmp(ci, "true") ? 1 : 77;
}

/* A cmocka set-up that puts the CPU in *state. */
static inline int open_cpu(void **state) {
  assert_ok(ryle_device_open("cpu", (ryle_device **)state));
  return 0;
}

static inline int close_device(void **state) {
  ryle_device_close((ryle_device *)*state);
  return 0;
}

static inline int open_gpu(void **state) {
  assert_ok(ryle_device_open("cuda", (ryle_device **)state));
  return 0;
}

/* Whether to test on CUDA too. With RYLE_REQUIRE_GPU=1 it always is, so a missing GPU fails. */
static inline bool gpu_expected(void) {
  const char *required = getenv("RYLE_REQUIRE_GPU");
  int count = 0;
  return (required && !strcmp(required, "1")) || (!ryle_device_count(RYLE_CUDA, &count) && count);
}

/* Runs an array of cmocka tests with *state set to the CPU, and then to the GPU if there is one. */
#define run_on_each_device(tests)                                                                  \
  (cmocka_run_group_tests_name("cpu", tests, open_cpu, close_device) +                             \
   (gpu_expected() ? cmocka_run_group_tests_name("cuda", tests, open_gpu, close_device) : 0))

#endif
