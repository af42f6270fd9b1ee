/* Prints the host's microseconds for one call of a small correlator, for python_call.py. */
#include <ryle/ryle.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 200, ROUNDS = 25 };

static void check(ryle_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", ryle_error());
  exit(1);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static int by_value(const void *a, const void *b) {
  double difference = *(const double *)a - *(const double *)b;
  return (difference > 0) - (difference < 0);
}

int main(int count, char **arguments) {
  ryle_device *device;
  check(ryle_device_open(count > 1 ? arguments[1] : NULL, &device));
  ryle_correlator_config config = {
      .size = sizeof config, .type = RYLE_CI8, .receivers = 4, .polarizations = 2, .times = 16};
  ryle_correlator *correlator;
  check(ryle_correlator_create(device, &config, &correlator));
  ryle_correlator_info info = {.size = sizeof info};
  check(ryle_correlator_describe(correlator, &info));
  void *samples;
  check(ryle_alloc(device, info.sample_bytes, &samples));
  check(ryle_fill(device, NULL, samples, 0, info.sample_bytes));
  ryle_correlator_args args = {.size = sizeof args, .samples = samples};
  check(ryle_alloc(device, info.visibility_bytes, &args.visibilities));

  double rounds[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    check(ryle_stream_finish(device, NULL));
    double start = microseconds();
    for (int call = 0; call < CALLS; call++) check(ryle_correlator_run(correlator, NULL, &args));
    rounds[round] = (microseconds() - start) / CALLS;
  }
  qsort(rounds, ROUNDS, sizeof *rounds, by_value);
  printf("%f\n", rounds[ROUNDS / 2]);
  return 0;
}
