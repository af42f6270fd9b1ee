/* From the ICRS to the site's sky and back: light deflection, annual and diurnal aberration,
 * precession, nutation, the Earth's rotation and polar motion, all by ERFA. */
#include "core/arguments.h"
#include "sky/bodies.h"
#include "sky/needs_erfa.h"

#include <math.h>
#include <ryle/sky.h>

#ifdef RYLE_HAVE_ERFA
#include <erfa.h>
#include <erfam.h>

typedef struct {
  ryle_site site;
  eraASTROM astrom;
  double equation_of_origins;
  double sidereal_time;
  double tt[2];
} moment;

typedef struct {
  double hour_angle, ra, dec;
} apparent_place;

static ryle_status check_observer(const ryle_observer *observer) {
  const ryle_site *site = &observer->site;
  if (!(fabs(site->latitude) <= M_PI_2) || !isfinite(site->longitude + site->height))
    return FAIL(RYLE_INVALID, "the site is %g, %g, %g; it must be in radians and metres",
                site->latitude, site->longitude, site->height);
  if (!(fabs(observer->ut1_utc) <= 1))
    return FAIL(RYLE_INVALID, "UT1 - UTC is %g s; it is always within 1 s", observer->ut1_utc);
  double polar = hypot(observer->polar_x, observer->polar_y) * ERFA_DR2AS;
  if (polar <= 2) return RYLE_OK;
  return FAIL(RYLE_INVALID, "the polar motion is %g arcseconds; it is always within 2", polar);
}

/* ERFA's statuses only call the year dubious here: the time's range has been checked. */
static ryle_status prepare_moment(const ryle_observer *theirs, ryle_time time, moment *now) {
  ryle_observer observer;
  TRY(take_struct("observer", theirs, &observer, sizeof observer));
  ryle_orientation earth;
  TRY(ryle_orientation_at(theirs, time, &earth));
  observer.ut1_utc = earth.ut1_utc;
  observer.polar_x = earth.polar_x;
  observer.polar_y = earth.polar_y;
  TRY(check_observer(&observer));
  double utc[2], tai[2], *tt = now->tt, ut1[2];
  TRY(ryle_time_to_jd(time, utc));
  eraUtctai(utc[0], utc[1], &tai[0], &tai[1]);
  eraTaitt(tai[0], tai[1], &tt[0], &tt[1]);
  eraUtcut1(utc[0], utc[1], observer.ut1_utc, &ut1[0], &ut1[1]);
  ryle_site site = now->site = observer.site;
  /* A pressure of 0 turns refraction off. */
  eraApco13(utc[0], utc[1], observer.ut1_utc, site.longitude, site.latitude, site.height,
            observer.polar_x, observer.polar_y, 0, 0, 0, 0, &now->astrom,
            &now->equation_of_origins);
  now->sidereal_time = eraAnp(eraEra00(ut1[0], ut1[1]) - now->equation_of_origins +
                              eraSp00(tt[0], tt[1]) + site.longitude);
  return RYLE_OK;
}

static apparent_place place_of(moment *now, double ra, double dec) {
  apparent_place place;
  double azimuth, zenith_angle;
  eraAtciqz(ra, dec, &now->astrom, &ra, &dec);
  eraAtioq(ra, dec, &now->astrom, &azimuth, &zenith_angle, &place.hour_angle, &place.dec,
           &place.ra);
  place.ra = eraAnp(place.ra - now->equation_of_origins);
  return place;
}

static void point_at(moment *now, ryle_direction target, ryle_pointing *pointing) {
  if (ryle_body_name(target)) {
    double site[3];
    eraSxp(now->astrom.em, now->astrom.eh, site);
    pointing->distance = place_body(target, now->tt, site, &target);
  }
  apparent_place place = place_of(now, target.ra, target.dec);
  apparent_place north = place_of(now, target.ra, target.dec + 1e-5);
  pointing->apparent_ra = place.ra;
  pointing->apparent_dec = place.dec;
  pointing->position_angle = eraPas(place.ra, place.dec, north.ra, north.dec);
  eraIr(pointing->axes);
  eraRx(now->site.latitude, pointing->axes); /* the third axis is now on the equator */
  eraRy(-place.hour_angle, pointing->axes);
  eraRx(-place.dec, pointing->axes);
  eraRz(-pointing->position_angle, pointing->axes);
}

ryle_status ryle_observe(const ryle_observer *observer, const ryle_direction *target,
                         ryle_time time, ryle_pointing *pointing) {
  if (target && !ryle_body_name(*target) && !(isfinite(target->ra) && fabs(target->dec) <= M_PI_2))
    return FAIL(RYLE_INVALID, "the target is %g, %g; it must be in radians", target->ra,
                target->dec);
  moment now;
  TRY(prepare_moment(observer, time, &now));
  ryle_pointing ours = {.sidereal_time = now.sidereal_time,
                        .apparent_ra = now.sidereal_time,
                        .apparent_dec = now.site.latitude};
  eraIr(ours.axes);
  if (target) point_at(&now, *target, &ours);
  return give_struct("pointing", pointing, &ours, sizeof ours);
}

ryle_status ryle_direction_at(const ryle_observer *observer, const double enu[3], ryle_time time,
                              ryle_direction *direction) {
  TRY(check_given("enu", enu));
  TRY(check_given("direction", direction));
  moment now;
  TRY(prepare_moment(observer, time, &now));
  double ra, dec;
  eraAtoiq("A", atan2(enu[0], enu[1]), atan2(hypot(enu[0], enu[1]), enu[2]), &now.astrom, &ra,
           &dec);
  eraAticq(ra, dec, &now.astrom, &direction->ra, &direction->dec);
  return RYLE_OK;
}
#else
ryle_status ryle_observe(const ryle_observer *observer, const ryle_direction *target,
                         ryle_time time, ryle_pointing *pointing) {
  return NEEDS_ERFA();
}

ryle_status ryle_direction_at(const ryle_observer *observer, const double enu[3], ryle_time time,
                              ryle_direction *direction) {
  return NEEDS_ERFA();
}
#endif
