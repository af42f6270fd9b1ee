/* A polyco's polynomials, for the folding job and for PSRFITS. */
#ifndef RYLE_FORMATS_PULSAR_POLYCO_H
#define RYLE_FORMATS_PULSAR_POLYCO_H

#include <ryle/folder.h>
#include <ryle/polyco.h>

/* The phase is turns + fraction + 60 spin m + the sum of coefficients[k] m^k, at m minutes from the
 * middle. */
typedef struct {
  ryle_time middle;
  double mjd; /* the same, less exactly */
  int64_t turns;
  double fraction, spin;
  double minutes; /* that it spans */
  int terms;
  double coefficients[RYLE_MAX_PHASE_TERMS];
} polyco_entry;

struct ryle_polyco {
  char pulsar[64], site[64];
  double dm, frequency;
  polyco_entry *entries; /* in order of time */
  int64_t count;
};

/* Also gives the seconds from `time` for which that entry stays the one to use. */
ryle_status polyco_find(const ryle_polyco *polyco, ryle_time time, const polyco_entry **entry,
                        double *seconds);

/* Writes the phase less the entry's whole turns, as a polynomial in seconds from its middle, and
 * returns the number of terms. */
int polyco_in_seconds(const polyco_entry *entry, double coefficients[RYLE_MAX_PHASE_TERMS]);

#endif
