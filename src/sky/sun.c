/* Where the Sun stands. */
#include "core/arguments.h"
#include "sky/needs_erfa.h"

#include <math.h>
#include <ryle/sky.h>

/* Code that takes it for an angle gets NaN, and not a wrong direction. */
ryle_direction ryle_sun(void) { return (ryle_direction){INFINITY, 0}; }

bool ryle_is_sun(ryle_direction direction) {
  return direction.ra == INFINITY && direction.dec == 0;
}

ryle_status ryle_direction_now(ryle_direction target, ryle_time time, ryle_direction *direction) {
  TRY(check_given("direction", direction));
  *direction = target;
  return ryle_is_sun(target) ? ryle_sun_direction(time, direction) : RYLE_OK;
}

#ifdef RYLE_HAVE_ERFA
#include <erfa.h>

/* The Sun moves too little about the barycentre for its light time to count. */
ryle_status ryle_sun_direction(ryle_time time, ryle_direction *direction) {
  TRY(check_given("direction", direction));
  double utc[2], tai[2], tt[2], earth[2][3], from_barycentre[2][3], sun[3];
  TRY(ryle_time_to_jd(time, utc));
  eraUtctai(utc[0], utc[1], &tai[0], &tai[1]);
  eraTaitt(tai[0], tai[1], &tt[0], &tt[1]);
  eraEpv00(tt[0], tt[1], earth, from_barycentre);
  eraSxp(-1, earth[0], sun);
  eraC2s(sun, &direction->ra, &direction->dec);
  direction->ra = eraAnp(direction->ra);
  return RYLE_OK;
}
#else
ryle_status ryle_sun_direction(ryle_time time, ryle_direction *direction) { return NEEDS_ERFA(); }
#endif
