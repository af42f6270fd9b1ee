#include "sky/sexagesimal.h"

#include <math.h>
#include <stdio.h>

static const double HOUR = M_PI / 12, DEGREE = M_PI / 180;

typedef struct {
  int whole, minutes;
  double seconds;
} fields;

/* Of an angle's size. It is rounded first, so that no field reaches 60. */
static fields split(double units, int64_t ticks_a_second, int units_a_turn) {
  int64_t ticks = llround(fabs(units) * 3600 * (double)ticks_a_second);
  int64_t minutes = ticks / (60 * ticks_a_second);
  return (fields){(int)(minutes / 60 % units_a_turn), (int)(minutes % 60),
                  (double)(ticks % (60 * ticks_a_second)) / (double)ticks_a_second};
}

static double hours_of(double ra) { return ra / HOUR - 24 * floor(ra / HOUR / 24); }

direction_text direction_as_text(ryle_direction direction) {
  fields ra = split(hours_of(direction.ra), 10000, 24);
  fields dec = split(direction.dec / DEGREE, 10000, 360);
  direction_text text;
  snprintf(text.ra, sizeof text.ra, "%02d:%02d:%07.4f", ra.whole, ra.minutes, ra.seconds);
  snprintf(text.dec, sizeof text.dec, "%c%02d:%02d:%07.4f", direction.dec < 0 ? '-' : '+',
           dec.whole, dec.minutes, dec.seconds);
  return text;
}

static double pack(double units, int units_a_turn) {
  fields angle = split(units, 1000000, units_a_turn);
  return copysign(1e4 * angle.whole + 100 * angle.minutes + angle.seconds, units);
}

packed_direction pack_direction(ryle_direction direction) {
  return (packed_direction){pack(hours_of(direction.ra), 24), pack(direction.dec / DEGREE, 360)};
}

static double unpack(double packed) {
  double size = isfinite(packed) ? fabs(packed) : 0;
  return copysign(floor(size / 1e4) + floor(fmod(size, 1e4) / 100) / 60 + fmod(size, 100) / 3600,
                  packed);
}

ryle_direction unpack_direction(packed_direction packed) {
  return (ryle_direction){unpack(packed.ra) * HOUR, unpack(packed.dec) * DEGREE};
}
