#include "sky/bodies.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "sky/needs_erfa.h"

#include <math.h>
#include <strings.h>

/* The planets have ERFA's numbers, and the Moon has that of the Earth. */
enum { SUN = 0, MOON = 3 };
static const char *const NAMES[] = {"Sun",     "Mercury", "Venus",  "Moon",   "Mars",
                                    "Jupiter", "Saturn",  "Uranus", "Neptune"};

/* Code that takes a body for angles gets NaN, and not a wrong direction. */
ryle_status ryle_body_find(const char *name, ryle_direction *body) {
  TRY(check_given("name", name));
  TRY(check_given("body", body));
  for (int i = 0; i < COUNT_OF(NAMES); i++)
    if (!strcasecmp(name, NAMES[i])) {
      *body = (ryle_direction){INFINITY, i};
      return RYLE_OK;
    }
  return FAIL(RYLE_INVALID, "\"%.80s\" is not the sun, the moon or a planet", name);
}

const char *ryle_body_name(ryle_direction target) {
  for (int i = 0; target.ra == INFINITY && i < COUNT_OF(NAMES); i++)
    if (target.dec == i) return NAMES[i];
  return NULL;
}

/* The Moon's includes the daily change of its parallax, and the planets' is Mercury's. */
double body_rate(ryle_direction target) {
  if (!ryle_body_name(target)) return 0;
  return target.dec == SUN ? 1. / 350 : target.dec == MOON ? 1. / 16 : 1. / 160;
}

#ifdef RYLE_HAVE_ERFA
#include <erfa.h>
#include <erfam.h>

/* The Sun moves too little about the barycentre for that to count in any light time. */
double place_body(ryle_direction body, const double tt[2], const double observer[3],
                  ryle_direction *direction) {
  double motion[2][3] = {{0}}, earth[2][3], from_barycentre[2][3], seen[3];
  if (body.dec == MOON) {
    eraEpv00(tt[0], tt[1], earth, from_barycentre);
    eraMoon98(tt[0], tt[1], motion);
    eraPvppv(earth, motion, motion);
  } else if (body.dec != SUN) {
    eraPlan94(tt[0], tt[1], (int)body.dec, motion);
  }
  double au = 0;
  for (int step = 0; step < 3; step++) {
    for (int i = 0; i < 3; i++) seen[i] = motion[0][i] - au / ERFA_DC * motion[1][i] - observer[i];
    au = eraPm(seen);
  }
  eraC2s(seen, &direction->ra, &direction->dec);
  direction->ra = eraAnp(direction->ra);
  return au * ERFA_DAU;
}

static ryle_status find_from_earth(ryle_direction body, ryle_time time, ryle_direction *direction) {
  double utc[2], tai[2], tt[2], earth[2][3], from_barycentre[2][3];
  TRY(ryle_time_to_jd(time, utc));
  eraUtctai(utc[0], utc[1], &tai[0], &tai[1]);
  eraTaitt(tai[0], tai[1], &tt[0], &tt[1]);
  eraEpv00(tt[0], tt[1], earth, from_barycentre);
  place_body(body, tt, earth[0], direction);
  return RYLE_OK;
}
#else
static ryle_status find_from_earth(ryle_direction body, ryle_time time, ryle_direction *direction) {
  return NEEDS_ERFA();
}
#endif

ryle_status ryle_direction_now(ryle_direction target, ryle_time time, ryle_direction *direction) {
  TRY(check_given("direction", direction));
  *direction = target;
  return ryle_body_name(target) ? find_from_earth(target, time, direction) : RYLE_OK;
}

ryle_status ryle_sun_direction(ryle_time time, ryle_direction *direction) {
  return ryle_direction_now((ryle_direction){INFINITY, SUN}, time, direction);
}
