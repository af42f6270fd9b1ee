/* Where the Sun stands. */
#include "core/arguments.h"
#include "sky/needs_erfa.h"

#include <ryle/sky.h>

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
