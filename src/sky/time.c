/* Arithmetic on times, and the leap seconds between TAI and UTC. */
#include "core/arguments.h"
#include "sky/calendar.h"
#include "sky/needs_erfa.h"

#include <math.h>
#include <ryle/time.h>

#ifdef RYLE_HAVE_ERFA
#include <erfa.h>
#endif

static const int64_t FIRST_DAY = 41317, LAST_DAY = 2973483; /* MJDs of 1972-01-01 and 9999-12-31 */
static const double JD_OF_MJD_0 = 2400000.5;
static const double FARTHEST_SECONDS = 1e15; /* far outside UTC's range, and far inside int64's */

static ryle_status out_of_range(void) {
  return FAIL(RYLE_INVALID, "the time must lie in the years 1972 to 9999");
}

static ryle_status tai_minus_utc(int64_t day, double *seconds) {
#ifdef RYLE_HAVE_ERFA
  /* ERFA calls years after its release dubious, and rightly keeps the latest offset for them. */
  struct tm date = date_of_mjd(day);
  eraDat(date.tm_year + 1900, date.tm_mon + 1, date.tm_mday, 0, seconds);
  return RYLE_OK;
#else
  *seconds = 37; /* since MJD 57754 */
  return day >= 57754 ? RYLE_OK : NEEDS_ERFA();
#endif
}

static ryle_status midnight(int64_t day, ryle_time *time) {
  if (day < FIRST_DAY || day > LAST_DAY + 1) return out_of_range();
  double offset = 0;
  TRY(tai_minus_utc(day, &offset));
  *time = (ryle_time){(day - MJD_OF_1970) * DAY_SECONDS + (int64_t)offset, 0};
  return RYLE_OK;
}

ryle_status utc_day(int64_t day, ryle_time *start, int64_t *seconds) {
  ryle_time end;
  TRY(midnight(day, start));
  TRY(midnight(day + 1, &end));
  *seconds = end.seconds - start->seconds;
  return RYLE_OK;
}

bool ryle_time_is_known(ryle_time time) { return time.seconds != 0 || time.fraction != 0; }

ryle_time ryle_time_add(ryle_time time, double seconds) {
  seconds = fmin(fmax(seconds, -FARTHEST_SECONDS), FARTHEST_SECONDS);
  double whole = trunc(seconds), fraction = time.fraction + (seconds - whole);
  double carry = floor(fraction);
  if (fraction - carry >= 1) carry = fraction = 0; /* a tiny negative fraction rounds up to 1 */
  return (ryle_time){time.seconds + (int64_t)(whole + carry), fraction - carry};
}

double ryle_time_difference(ryle_time later, ryle_time earlier) {
  return (double)(later.seconds - earlier.seconds) + (later.fraction - earlier.fraction);
}

ryle_time ryle_time_add_samples(ryle_time time, int64_t samples, double rate) {
  int64_t low = samples % 4096; /* what is left fits a double */
  double high = (double)(samples - low), whole = trunc(high / rate);
  double remainder = fma(-whole, rate, high) + (double)low;
  return ryle_time_add(ryle_time_add(time, whole), remainder / rate);
}

ryle_status ryle_time_from_mjd(int64_t day, double seconds, ryle_time *time) {
  TRY(check_given("time", time));
  ryle_time start;
  TRY(midnight(day, &start));
  ryle_time sum = ryle_time_add(start, seconds);
  TRY(ryle_time_to_mjd(sum, &day, &seconds));
  *time = sum;
  return RYLE_OK;
}

ryle_status ryle_time_from_date(int year, int month, int day, double seconds, ryle_time *time) {
  int64_t mjd;
  TRY(mjd_of_date(year, month, day, &mjd));
  return ryle_time_from_mjd(mjd, seconds, time);
}

ryle_status ryle_time_to_mjd(ryle_time time, int64_t *day, double *seconds) {
  TRY(check_given("day", day));
  TRY(check_given("seconds", seconds));
  if (!ryle_time_is_known(time)) return FAIL(RYLE_INVALID, "the time is not known");
  ryle_time start;
  *day = time.seconds / DAY_SECONDS + MJD_OF_1970;
  TRY(midnight(*day, &start));
  if (start.seconds > time.seconds) TRY(midnight(--*day, &start));
  *seconds = ryle_time_difference(time, start);
  return *day <= LAST_DAY ? RYLE_OK : out_of_range();
}

ryle_status ryle_time_from_unix(int64_t seconds, double fraction, ryle_time *time) {
  if (seconds < 0 || (double)seconds > FARTHEST_SECONDS) return out_of_range();
  ryle_time sum = ryle_time_add((ryle_time){seconds, 0}, fraction);
  TRY(ryle_time_from_mjd(sum.seconds / DAY_SECONDS + MJD_OF_1970,
                         (double)(sum.seconds % DAY_SECONDS), time));
  time->fraction = sum.fraction;
  return RYLE_OK;
}

ryle_status ryle_time_to_jd(ryle_time time, double jd[2]) {
  TRY(check_given("jd", jd));
  int64_t day, length;
  double seconds;
  ryle_time start;
  TRY(ryle_time_to_mjd(time, &day, &seconds));
  TRY(utc_day(day, &start, &length));
  jd[0] = JD_OF_MJD_0 + (double)day;
  jd[1] = seconds / (double)length;
  return RYLE_OK;
}

ryle_status ryle_time_from_jd(const double jd[2], ryle_time *time) {
  TRY(check_given("jd", jd));
  double first = jd[0] - JD_OF_MJD_0, day = floor(first + jd[1]);
  if (!(day >= (double)FIRST_DAY && day <= (double)LAST_DAY)) return out_of_range();
  int64_t length;
  ryle_time start;
  TRY(utc_day((int64_t)day, &start, &length));
  return ryle_time_from_mjd((int64_t)day, (first - day + jd[1]) * (double)length, time);
}
