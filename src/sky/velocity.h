/* The motion of a site, for the Doppler shifts of spectral lines. */
#ifndef RYLE_SKY_VELOCITY_H
#define RYLE_SKY_VELOCITY_H

#include <ryle/sky.h>

/* How fast the site moves towards an ICRS direction, in m/s: relative to the solar system's
 * barycentre or, `in_lsrk`, to the kinematic local standard of rest. */
ryle_status site_velocity(ryle_site site, ryle_direction direction, ryle_time time, bool in_lsrk,
                          double *towards);

/* c (1 - f / rest), where f is the frequency in the frame through which the site moves so. */
double radio_velocity(double hertz, double rest_hertz, double towards);

#endif
