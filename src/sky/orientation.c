/* The Earth's orientation at one moment. */
#include "core/arguments.h"

#include <math.h>
#include <ryle/sky.h>

ryle_status ryle_orientation_at(const ryle_observer *observer, ryle_time time,
                                ryle_orientation *orientation) {
  ryle_observer ours;
  TRY(take_struct("observer", observer, &ours, sizeof ours));
  TRY(check_given("orientation", orientation));
  *orientation = (ryle_orientation){ours.ut1_utc, ours.polar_x, ours.polar_y};
  if (!ours.eop) return RYLE_OK;

  ryle_eop eop;
  int64_t day;
  double seconds;
  TRY(take_struct("eop", ours.eop, &eop, sizeof eop));
  TRY(check_given("eop.values", eop.values));
  TRY(ryle_time_to_mjd(time, &day, &seconds));
  if (day < eop.first_day || day >= eop.first_day + eop.days - 1)
    return FAIL(RYLE_BAD_DATA,
                "`eop` covers MJD %" PRId64 " to %" PRId64 ", but the time is MJD %.3f%s",
                eop.first_day, eop.first_day + eop.days - 1, (double)day + seconds / 86400,
                day < eop.first_day ? "" : "; fetch a newer table");
  const ryle_orientation *from = eop.values + (day - eop.first_day), *to = from + 1;
  double part = seconds / 86400, drift = to->ut1_utc - from->ut1_utc;
  drift -= round(drift); /* a leap second comes at the day's very end */
  *orientation = (ryle_orientation){from->ut1_utc + part * drift,
                                    from->polar_x + part * (to->polar_x - from->polar_x),
                                    from->polar_y + part * (to->polar_y - from->polar_y)};
  return RYLE_OK;
}
