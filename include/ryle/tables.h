/* Text tables of antennas, gains, delays, scans and beams, as people and spreadsheets write them.
 *
 * A fault in a table gives RYLE_BAD_DATA, with the file, the line and the cause. */
#ifndef RYLE_TABLES_H
#define RYLE_TABLES_H

#include <ryle/samples.h>
#include <ryle/sky.h>

typedef enum {
  RYLE_OTHER_MOUNT, /* or one that is not known */
  RYLE_ALT_AZ,
  RYLE_EQUATORIAL,
  RYLE_X_Y,
  RYLE_NASMYTH_RIGHT,
  RYLE_NASMYTH_LEFT,
  RYLE_FIXED_MOUNT,  /* as of a dipole */
  RYLE_PHASED_MOUNT, /* a fixed station, whose beam is steered */
} ryle_mount;

/* Row i of the table is receiver i. */
typedef struct {
  size_t size;
  int64_t count;
  const char *const *names; /* distinct, in UTF-8 */
  const double *positions;  /* [count][3]: east, north and up from the site, in metres */
  const double *delays;     /* [count][2 pols]: how late each signal arrives, in seconds; or NULL */
  const ryle_site *site;    /* NULL if neither the caller nor the table tells it */

  /* These go only into the headers of visibilities. Each may be NULL. */
  const ryle_mount *mounts;
  const double *diameters; /* in metres; 0 if it is not known */
  /* [count][2]: the position angles of the feeds x and y, or r and l, at a parallactic angle of 0.
   * If the second is NaN, y is a quarter turn on from x, and l is as r. The default is 0 and NaN.
   */
  const double *feed_angles;
} ryle_antennas;

/* Reads east, north, up; ITRF x, y, z; latitude, longitude, height; or a CASA .cfg. Optional
 * columns are name; delay, or delay_x and delay_y; mount; diameter; and feed_angle, or feed_angle_x
 * and feed_angle_y. `site` may be NULL: a table that tells where it is then gets the array's
 * centre. A site far from such a table is refused. */
RYLE_API ryle_status ryle_antennas_read(const char *path, const ryle_site *site,
                                        ryle_antennas **antennas);
RYLE_API void ryle_antennas_free(ryle_antennas *antennas); /* only what was read */
RYLE_API ryle_status ryle_antennas_write(const char *path, bool replace,
                                         const ryle_antennas *antennas);

/* In the next tables a row names its receiver in a column "name" or, by index, "receiver". `names`
 * has one for each receiver, or is NULL if there is no antenna table. A row without pol or channel
 * applies to all of them. The shape's `times` is not used. */

/* Reads amplitude and phase_rad into complex gains [receiver][pol][channel], which are the
 * instrument's: divide the data by them. Inputs without a row get a warning, and 0 if the table is
 * a calibration: one that covers most inputs and has a row of phase 0. Otherwise they get 1. An
 * amplitude of 0, which marks a dead input, gives 0. */
RYLE_API ryle_status ryle_gains_read(const char *path, const char *const *names, ryle_shape shape,
                                     float *gains);
RYLE_API ryle_status ryle_gains_write(const char *path, bool replace, const char *const *names,
                                      ryle_shape shape, const float *gains);

/* Delays [receiver][pol]: how late each signal arrives, in seconds. Inputs without a row get 0,
 * with a warning. */
RYLE_API ryle_status ryle_delays_read(const char *path, const char *const *names, ryle_shape shape,
                                      double *delays);
RYLE_API ryle_status ryle_delays_write(const char *path, bool replace, const char *const *names,
                                       ryle_shape shape, const double *delays);

/* Reads the Earth's orientation from the IERS's finals2000A.all, .data or .daily. */
RYLE_API ryle_status ryle_eop_read(const char *path, ryle_eop **eop);
RYLE_API void ryle_eop_free(ryle_eop *eop); /* only what was read */

enum { RYLE_MAX_SCANS = 1 << 16, RYLE_SCAN_NAME_BYTES = 128 };

/* A stretch of time with one phase centre. Scans of one name and direction are of one field. */
typedef struct {
  ryle_time start, stop;
  const char *name;
  ryle_direction direction; /* or a body */
} ryle_scan;

typedef struct {
  size_t size;
  int64_t count;
  const ryle_scan *scans; /* in the order of time, and with no overlap */
} ryle_scans;

/* Reads start, stop, name, and ra, dec. A row without those two is of the body that its name, or a
 * column "body", tells. */
RYLE_API ryle_status ryle_scans_read(const char *path, ryle_scans **scans);
RYLE_API void ryle_scans_free(ryle_scans *scans); /* only what was read */

enum { RYLE_MAX_TABLE_BEAMS = 1 << 20 };

/* Where beams point. */
typedef struct {
  size_t size;
  int64_t count;
  const char *const *names; /* optional in a caller's own struct */
  bool tracked;
  /* [count][2]: if tracked, ICRS right ascension and declination; else azimuth, from north through
   * east, and elevation. */
  const double *angles;
  /* If it is one of ryle_body_find, tracked beams move with it from their angles at the start. */
  ryle_direction body;
} ryle_beams;

/* A field of beams on a hexagonal grid, whose lengths are direction cosines about its centre. */
typedef struct {
  size_t size;
  bool tracked;
  double centre[2]; /* as a beam's angles */
  double radius;    /* up to 1, for a hemisphere; 0 gives the centre alone */
  double spacing;
} ryle_tiling;

/* Reads ra, dec or az, el, and optionally name. */
RYLE_API ryle_status ryle_beams_read(const char *path, ryle_beams **beams);

/* The first beam is the centre. Beams that would stand below the horizon are left out. */
RYLE_API ryle_status ryle_beams_tile(const ryle_tiling *tiling, ryle_beams **beams);
RYLE_API void ryle_beams_free(ryle_beams *beams); /* only what was read or tiled */
RYLE_API ryle_status ryle_beams_write(const char *path, bool replace, const ryle_beams *beams);

#endif
