/* The polynomials of a polyco or of a tempo2 predictor, for the folding job and for PSRFITS. */
#ifndef RYLE_FORMATS_PULSAR_POLYCO_H
#define RYLE_FORMATS_PULSAR_POLYCO_H

#include <ryle/folder.h>
#include <ryle/polyco.h>

#include <stdatomic.h>

/* tempo2's phase is `dispersion` / MHz^2, plus a double series of Chebyshev polynomials over the
 * entry's span and from `low` to `high`. Its terms hold more digits than a double has. */
typedef struct {
  double low, high; /* in Hz */
  long double dispersion;
  int frequency_terms;
  char *text;          /* as in the file, for archives */
  long double terms[]; /* [time][frequency], with the halves of the first row and column taken */
} chebyshev_series;

/* tempo's phase is turns + fraction + 60 spin m + the sum of coefficients[k] m^k, at m minutes from
 * the middle. */
typedef struct polyco_entry {
  ryle_time middle;
  double minutes; /* that it spans */
  int64_t turns;
  int terms;
  double mjd; /* the middle, less exactly */
  double fraction, spin;
  double coefficients[RYLE_MAX_PHASE_TERMS];
  chebyshev_series *series; /* tempo2's, in place of the last four */
  /* In order of time. One thread may add entries at the end while others read. */
  _Atomic(const struct polyco_entry *) next;
} polyco_entry;

struct ryle_polyco {
  char pulsar[64], site[64];
  double dm, frequency;
  polyco_entry *entries;
  int64_t count;
  ryle_polyco *sequel; /* whose entries follow these */
};

/* Adds the entries of `sequel`, which must be later, and takes it over. */
void polyco_append(ryle_polyco *polyco, ryle_polyco *sequel);

/* Of the entries that cover a time, that whose middle is nearest; else that which comes closest. */
const polyco_entry *polyco_nearest(const ryle_polyco *polyco, ryle_time time);

/* Refuses a time that none covers. Also gives the seconds for which the entry stays the one to use.
 */
ryle_status polyco_find(const ryle_polyco *polyco, ryle_time time, const polyco_entry **entry,
                        double *seconds);

/* Writes the phase less the entry's whole turns, as a polynomial in seconds from its middle, and
 * returns the number of terms. For tempo's entries the frequency does not count. */
int polyco_at_frequency(const polyco_entry *entry, double hertz,
                        double coefficients[RYLE_MAX_PHASE_TERMS]);

#endif
