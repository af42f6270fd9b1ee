#include "sky/velocity.h"

#include "sky/needs_erfa.h"

#include <math.h>

double radio_velocity(double hertz, double rest_hertz, double towards) {
  double beta = towards / RYLE_SPEED_OF_LIGHT;
  return RYLE_SPEED_OF_LIGHT * (1 - hertz / rest_hertz * sqrt((1 - beta) / (1 + beta)));
}

#ifdef RYLE_HAVE_ERFA
#include <erfa.h>
#include <erfam.h>

/* The standard solar motion. Its apex is 18 h, +30 degrees of B1900, here in the ICRS. */
static const double SOLAR_SPEED = 20e3;
static const ryle_direction SOLAR_APEX = {270.95939 * ERFA_DD2R, 30.00467 * ERFA_DD2R};

/* UT1 - UTC and polar motion change the result by under 0.03 m/s. */
ryle_status site_velocity(ryle_site site, ryle_direction direction, ryle_time time, bool in_lsrk,
                          double *towards) {
  double utc[2], origins, along[3], apex[3];
  eraASTROM astrom;
  TRY(ryle_time_to_jd(time, utc));
  eraApco13(utc[0], utc[1], 0, site.longitude, site.latitude, site.height, 0, 0, 0, 0, 0, 0,
            &astrom, &origins);
  eraS2c(direction.ra, direction.dec, along);
  eraS2c(SOLAR_APEX.ra, SOLAR_APEX.dec, apex);
  *towards = RYLE_SPEED_OF_LIGHT * eraPdp(astrom.v, along);
  if (in_lsrk) *towards += SOLAR_SPEED * eraPdp(apex, along);
  return RYLE_OK;
}
#else
ryle_status site_velocity(ryle_site site, ryle_direction direction, ryle_time time, bool in_lsrk,
                          double *towards) {
  return NEEDS_ERFA();
}
#endif
