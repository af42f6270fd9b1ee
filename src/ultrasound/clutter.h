/* The clutter filters. Each removes some vectors over the frames from every value of an ensemble,
 * [frame][value] as cf32, where that lies: polynomials, or the strongest singular vectors. */
#ifndef RYLE_ULTRASOUND_CLUTTER_H
#define RYLE_ULTRASOUND_CLUTTER_H

#include <ryle/correlator.h>
#include <ryle/ultrasound.h>

typedef struct {
  /* Set by the caller. */
  ryle_device *device;
  const ryle_ultrasound_config *config;
  int64_t values; /* in a frame */

  ryle_doppler *remover;
  ryle_correlator *correlator;
  int64_t correlated_frames;   /* for which that was made */
  void *gram, *basis;          /* on the device */
  double *host_gram, *vectors; /* complex: [frame][frame] and [component][frame] */
  double *powers;              /* [component] */
  float *rounded;              /* the vectors, on their way to the device */
} clutter_filter;

/* How many vectors the config's filter removes. */
static inline int64_t clutter_components(const ryle_ultrasound_config *config) {
  return config->clutter ? config->clutter_order + (config->clutter == RYLE_POLYNOMIAL_CLUTTER) : 0;
}

/* These do nothing if the config has no filter. Free it even on failure. */
ryle_status clutter_allocate(clutter_filter *self);
void clutter_free(clutter_filter *self);

/* The ensemble is aligned to 16 bytes. Finish the stream before the next call. */
ryle_status clutter_remove(clutter_filter *self, ryle_stream stream, void *ensemble,
                           int64_t frames);

#endif
