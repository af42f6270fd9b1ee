/* Where the Sun, the Moon and the planets stand. */
#ifndef RYLE_SKY_BODIES_H
#define RYLE_SKY_BODIES_H

#include <ryle/sky.h>

/* The ICRS direction in which a body was when its light left it, and its distance in metres.
 * `observer` is the vector from the Sun, in au, and `tt` a Julian date. Only with ERFA. */
double place_body(ryle_direction body, const double tt[2], const double observer[3],
                  ryle_direction *direction);

/* The most that a target moves among the stars, as a share of the rate at which the sky turns. */
double body_rate(ryle_direction target);

#endif
