/* Days: Gregorian dates, their MJDs, and their lengths in UTC. */
#ifndef RYLE_SKY_CALENDAR_H
#define RYLE_SKY_CALENDAR_H

#include "core/error.h"

#include <ryle/time.h>
#include <time.h>

static const int64_t DAY_SECONDS = 86400, MJD_OF_1970 = 40587;

static inline struct tm date_of_mjd(int64_t mjd) {
  time_t seconds = (mjd - MJD_OF_1970) * DAY_SECONDS;
  struct tm date = {0};
  gmtime_r(&seconds, &date);
  return date;
}

static inline ryle_status mjd_of_date(int year, int month, int day, int64_t *mjd) {
  if (year >= 0 && month >= 1 && month <= 12) {
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *mjd = timegm(&date) / DAY_SECONDS + MJD_OF_1970;
    if (date.tm_mday == day) return RYLE_OK; /* timegm moves 30 February into March */
  }
  return FAIL(RYLE_INVALID, "there is no date %04d-%02d-%02d", year, month, day);
}

/* When a UTC day starts, and its length, which counts a leap second. */
ryle_status utc_day(int64_t day, ryle_time *start, int64_t *seconds);

#endif
