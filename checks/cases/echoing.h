/* A delay-and-sum problem from its settings, for selftest and bench. */
#ifndef RYLE_CHECKS_CASES_ECHOING_H
#define RYLE_CHECKS_CASES_ECHOING_H

#include <ryle/delay_sum.h>

typedef struct {
  ryle_delay_sum_config config;
  int64_t pixels, frame_values; /* real values */
  int64_t call_frames;          /* 0: all */
  double *positions, *normals, *delays, *points;
  ryle_wave *transmits;
} echoing;

/* Free it even on failure. */
ryle_status read_echoing(const char *text, echoing *problem);
void free_echoing(echoing *problem);

/* Images of the first frames by the reference, with the given config. */
ryle_status reference_images(ryle_device *cpu, ryle_delay_sum_config config, const void *samples,
                             float *images, int64_t *not_finite);

/* Fails if a pixel errs by more than fp16 and fp32 explain, for samples that are noise. */
ryle_status compare_image(const float *expected, const float *got, int64_t pixels, int64_t frame);

#endif
