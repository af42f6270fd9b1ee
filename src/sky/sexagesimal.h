/* Directions as the headers of files want them. */
#ifndef RYLE_SKY_SEXAGESIMAL_H
#define RYLE_SKY_SEXAGESIMAL_H

#include <ryle/sky.h>

/* As "05:34:32.0000" and "+22:00:52.0000". */
typedef struct {
  char ra[32], dec[32];
} direction_text;

direction_text direction_as_text(ryle_direction direction);

/* As sigproc has them: the decimal numbers hhmmss.s and ddmmss.s. */
typedef struct {
  double ra, dec;
} packed_direction;

packed_direction pack_direction(ryle_direction direction);
ryle_direction unpack_direction(packed_direction packed); /* what is not finite counts as 0 */

#endif
