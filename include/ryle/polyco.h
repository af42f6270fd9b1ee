/* A pulsar's phase, from tempo's polycos or tempo2's predictors. Part of libryle-io. */
#ifndef RYLE_POLYCO_H
#define RYLE_POLYCO_H

#include <ryle/time.h>

typedef struct ryle_polyco ryle_polyco;

typedef struct {
  size_t size;
  const char *pulsar, *site; /* they live as long as the polyco */
  double dm;                 /* a predictor's is that which the site sees at its start */
  double frequency;          /* in Hz, at which the phases hold; the centre of a predictor's band */
  ryle_time first, last;     /* the ends of the time that it covers, which may have gaps */
} ryle_polyco_info;

typedef struct {
  size_t size;
  int64_t turns;
  double fraction; /* from 0 to below 1 */
  double spin;     /* turns a second */
} ryle_pulse_phase;

/* The file is a polyco.dat or a t2pred.dat, for one pulsar, site and frequency or band. */
RYLE_API ryle_status ryle_polyco_read(const char *path, ryle_polyco **polyco);
RYLE_API void ryle_polyco_free(ryle_polyco *polyco);
RYLE_API ryle_status ryle_polyco_describe(const ryle_polyco *polyco, ryle_polyco_info *info);

/* By the polynomial whose middle is nearest. A time that none covers is refused. */
RYLE_API ryle_status ryle_polyco_phase(const ryle_polyco *polyco, ryle_time time,
                                       ryle_pulse_phase *phase);

/* At another frequency: by a predictor's own series, or by the delay that a polyco's DM makes. */
RYLE_API ryle_status ryle_polyco_phase_at(const ryle_polyco *polyco, ryle_time time, double hertz,
                                          ryle_pulse_phase *phase);

#endif
