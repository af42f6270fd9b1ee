/* Moments in time, exact to 1e-15 s, and their names in UTC. */
#ifndef RYLE_TIME_H
#define RYLE_TIME_H

#include <ryle/status.h>

/* SI seconds since 1970-01-01T00:00:00 TAI, so differences include leap seconds. All zeros means
 * that the time is not known. UTC is served from 1972, when it got whole leap seconds, to 9999;
 * outside that, the functions that return a status give RYLE_INVALID. */
typedef struct {
  int64_t seconds;
  double fraction; /* from 0 to below 1 */
} ryle_time;

enum { RYLE_TIME_TEXT_BYTES = 40 };

RYLE_API bool ryle_time_is_known(ryle_time time);
RYLE_API ryle_time ryle_time_add(ryle_time time, double seconds);
RYLE_API double ryle_time_difference(ryle_time later, ryle_time earlier);

/* Adds samples / rate seconds, without the rounding of that quotient. */
RYLE_API ryle_time ryle_time_add_samples(ryle_time time, int64_t samples, double rate);

/* Reads "2026-06-12T11:20:40.5", where a space or "-" may stand for the T, the seconds or the whole
 * time of day may be left out, and "Z", "UTC" or an offset such as "+02:00" may follow. It also
 * reads an MJD, as "61203.47" or "MJD 61203.47", keeping every digit. */
RYLE_API ryle_status ryle_time_parse(const char *text, ryle_time *time);

/* Writes "2026-06-12T11:20:40.500" with 0 to 15 decimals; -1 gives up to 12, without trailing
 * zeros. `text` has room for RYLE_TIME_TEXT_BYTES. */
RYLE_API ryle_status ryle_time_format(ryle_time time, int decimals, char *text);

/* From the midnight that starts a UTC day, plus SI seconds, which may run on for years. */
RYLE_API ryle_status ryle_time_from_date(int year, int month, int day, double seconds,
                                         ryle_time *time);
RYLE_API ryle_status ryle_time_from_mjd(int64_t day, double seconds, ryle_time *time);

/* The UTC day, and the seconds since its midnight, which reach 86400 in a leap second. */
RYLE_API ryle_status ryle_time_to_mjd(ryle_time time, int64_t *day, double *seconds);

/* Unix time skips leap seconds. */
RYLE_API ryle_status ryle_time_from_unix(int64_t seconds, double fraction, ryle_time *time);

/* The UTC Julian date in two parts, as ERFA and astropy count it: a day with a leap second is
 * longer. The result's first part is the midnight. */
RYLE_API ryle_status ryle_time_to_jd(ryle_time time, double jd[2]);
RYLE_API ryle_status ryle_time_from_jd(const double jd[2], ryle_time *time);

#endif
