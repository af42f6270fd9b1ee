/* What the examples share: one small problem, its samples, and a check of its result. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <ryle/ryle.h>

#include <stdio.h>
#include <stdlib.h>

enum { RECEIVERS = 20, CHANNELS = 3, TIMES = 64, BLOCK = 16 };

/* The default, blocked layout, and the triangle. The last axis is real and imaginary. */
static int8_t samples[CHANNELS][TIMES / BLOCK][RECEIVERS][2][BLOCK][2];
static int32_t visibilities[CHANNELS][RECEIVERS * (RECEIVERS + 1) / 2][2][2][2];

static const ryle_correlator_config config = {.size = sizeof config,
                                              .type = RYLE_CI8,
                                              .receivers = RECEIVERS,
                                              .polarizations = 2,
                                              .channels = CHANNELS,
                                              .times = TIMES};

static inline void check(ryle_status status) {
  if (status == RYLE_OK) return;
  fprintf(stderr, "%s\n", ryle_error());
  exit(EXIT_FAILURE);
}

/* For CUDA and OpenCL, which both give 0 for success. */
#define CHECK_API(call) check_api((int)(call), #call)
static inline void check_api(int result, const char *call) {
  if (result == 0) return;
  fprintf(stderr, "%s gave error %d\n", call, result);
  exit(EXIT_FAILURE);
}

/* In channel 1, receiver 4 holds 2 + 3i in X at all times, and receiver 17 holds 4 + 5i in Y. */
static inline void make_samples(void) {
  for (int time = 0; time < TIMES; time++) {
    int8_t *lo = samples[1][time / BLOCK][4][0][time % BLOCK];
    int8_t *hi = samples[1][time / BLOCK][17][1][time % BLOCK];
    lo[0] = 2, lo[1] = 3;
    hi[0] = 4, hi[1] = 5;
  }
}

/* Each time adds (2 + 3i) conj(4 + 5i) = 23 + 2i. Returns the program's exit status. */
static inline int check_visibilities(int runs) {
  const int32_t *sum = visibilities[1][17 * 18 / 2 + 4][0][1];
  bool right = sum[0] == 23 * TIMES * runs && sum[1] == 2 * TIMES * runs;
  printf("receivers 4 and 17, XY: %d%+di, which is %s\n", sum[0], sum[1],
         right ? "right" : "wrong");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
