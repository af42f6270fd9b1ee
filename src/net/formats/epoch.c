/* The epochs from which the times in packets count.
 *
 * UTC had no leap seconds before 1972, and counters from then, such as Unix time, skip the later
 * ones too. Such an epoch is kept as if TAI had always been 10 s ahead, as it was in 1972. */
#include "net/formats/format.h"
#include "sky/calendar.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TAI_LEAD_IN_1972 = 10, FIRST_UTC_YEAR = 1972, UNIX_1972 = 63072000 };

static bool skips_leap_seconds(ryle_time epoch) {
  return epoch.seconds < UNIX_1972 + TAI_LEAD_IN_1972;
}

/* Days of 86,400 s since 1970, with the lead of an early epoch. */
static ryle_status without_leap_seconds(ryle_time *time) {
  int64_t day;
  double seconds;
  TRY(ryle_time_to_mjd((ryle_time){time->seconds, 0}, &day, &seconds));
  time->seconds = (day - MJD_OF_1970) * DAY_SECONDS + (int64_t)seconds + TAI_LEAD_IN_1972;
  return RYLE_OK;
}

ryle_status ryle_epoch_parse(const char *text, ryle_time *epoch) {
  enum { CYCLE_YEARS = 400, CYCLE_DAYS = 146097 }; /* after which the calendar repeats */
  TRY(check_given("text", text));
  char *rest, later[128];
  long year = strtol(text, &rest, 10);
  if (*rest != '-' || year < 1800 || year >= FIRST_UTC_YEAR) return ryle_time_parse(text, epoch);
  snprintf(later, sizeof later, "%ld%s", year + CYCLE_YEARS, rest);
  if (ryle_time_parse(later, epoch) || without_leap_seconds(epoch))
    return FAIL(RYLE_INVALID, "\"%.60s\" is not a time such as 1970-01-01T00:00:00", text);
  epoch->seconds -= CYCLE_DAYS * DAY_SECONDS;
  return RYLE_OK;
}

ryle_status time_since_epoch(const dialect *self, int64_t counts, double per_second,
                             ryle_time *time) {
  /* Clocks have whole numbers of hertz, and decades multiply the rounding of a quotient. */
  if (fabs(per_second - rint(per_second)) < 1e-14 * per_second) per_second = rint(per_second);
  *time = ryle_time_add_samples(self->epoch, counts, per_second);
  if (!skips_leap_seconds(self->epoch)) return RYLE_OK;
  if (ryle_time_from_unix(time->seconds - TAI_LEAD_IN_1972, time->fraction, time))
    return FAIL(RYLE_BAD_DATA,
                "by `epoch` and `rate`, the packets start %.3g s after the epoch: %s",
                (double)counts / per_second, ryle_error());
  return RYLE_OK;
}

int64_t samples_since_epoch(const dialect *self, const ryle_reader_info *input) {
  ryle_time start = input->start;
  if (!ryle_time_is_known(self->epoch) || !ryle_time_is_known(start) ||
      (skips_leap_seconds(self->epoch) && without_leap_seconds(&start)))
    return 0;
  long double seconds =
      (long double)(start.seconds - self->epoch.seconds) + (start.fraction - self->epoch.fraction);
  return llroundl(seconds * input->rate);
}
