/* Runs tempo2 to make predictors of a timing model, for as long as a stream goes on.
 *
 * Each run serves a window of 45 minutes on a fixed grid of MJDs, so that the parts of an
 * observation that are folded apart get the same polynomials. */
#ifndef RYLE_FORMATS_PULSAR_TEMPO2_H
#define RYLE_FORMATS_PULSAR_TEMPO2_H

#include "formats/pulsar/ephemeris.h"
#include "formats/pulsar/polyco.h"

#include <limits.h>
#include <sys/types.h>

typedef struct {
  /* The caller sets these, and leaves the rest zeros. */
  const ephemeris *model;
  const char *site;
  double low, high; /* the band's edges, in Hz */

  ryle_polyco *predictor; /* all windows so far */
  int64_t window;         /* the next to make */
  int fineness;           /* that was needed */
  bool warned;
  pid_t process; /* that works on it, or 0 */
  char folder[PATH_MAX];
} tempo2_runner;

/* Extends the predictor to `time`, which must not go back, and gives the seconds from then for
 * which it is final. Near the end of those, tempo2 starts on the next window in the background, so
 * that a live stream need not wait for it. */
ryle_status tempo2_cover(tempo2_runner *runner, ryle_time time, double *seconds);
void tempo2_free(tempo2_runner *runner);

#endif
