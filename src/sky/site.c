/* Local and Earth-fixed coordinates. */
#include "core/arguments.h"
#include "sky/needs_erfa.h"

#include <math.h>
#include <ryle/sky.h>

#ifdef RYLE_HAVE_ERFA
#include <erfa.h>
#include <erfam.h>

ryle_status ryle_site_to_itrf(ryle_site site, double xyz[3]) {
  TRY(check_given("xyz", xyz));
  eraGd2gc(ERFA_WGS84, site.longitude, site.latitude, site.height, xyz);
  return RYLE_OK;
}

ryle_status ryle_site_from_itrf(const double xyz[3], ryle_site *site) {
  TRY(check_given("xyz", xyz));
  TRY(check_given("site", site));
  eraGc2gd(ERFA_WGS84, (double[]){xyz[0], xyz[1], xyz[2]}, &site->longitude, &site->latitude,
           &site->height);
  return RYLE_OK;
}
#else
ryle_status ryle_site_to_itrf(ryle_site site, double xyz[3]) { return NEEDS_ERFA(); }
ryle_status ryle_site_from_itrf(const double xyz[3], ryle_site *site) { return NEEDS_ERFA(); }
#endif

static void turn(double angle, double *x, double *y) {
  double turned = *x * cos(angle) - *y * sin(angle);
  *y = *x * sin(angle) + *y * cos(angle);
  *x = turned;
}

void ryle_enu_to_itrf(ryle_site site, const double enu[3], double xyz[3]) {
  double x = enu[2], y = enu[0], z = enu[1]; /* as at latitude and longitude 0 */
  turn(site.latitude, &x, &z);
  turn(site.longitude, &x, &y);
  memcpy(xyz, (double[]){x, y, z}, sizeof(double[3]));
}

void ryle_itrf_to_enu(ryle_site site, const double xyz[3], double enu[3]) {
  double up = xyz[0], east = xyz[1], north = xyz[2];
  turn(-site.longitude, &up, &east);
  turn(-site.latitude, &up, &north);
  memcpy(enu, (double[]){east, north, up}, sizeof(double[3]));
}
