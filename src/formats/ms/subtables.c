#include "formats/ms/subtables.h"

#include "core/arguments.h"
#include "formats/mounts.h"

#include <stdio.h>

#define TEXT(name, value) MS_ALL(name, const char *, value)
#define INTEGER(name, value) MS_ALL(name, int32_t, (int32_t)(value))
#define NUMBER(name, value) MS_ALL(name, double, value)
#define NOT_FLAGGED MS_ALL("FLAG_ROW", bool, false)

static const double ZEROS[4] = {0}, FOREVER = 1e30;

ryle_status ms_outcome(ms_store *store, ryle_status status) {
  if (status == RYLE_OK) return status;
  store->broken = true;
  /* casacore gives a stale errno for a write that was cut short. */
  return FAIL(status, "cannot write %s: %s", store->path,
              strstr(ryle_error(), "write error") ? "the disk is full, or has failed"
                                                  : ryle_error());
}

ryle_status ms_seconds(ryle_time time, double *seconds) {
  int64_t day;
  TRY(ryle_time_to_mjd(time, &day, seconds));
  *seconds += 86400 * (double)day;
  return RYLE_OK;
}

static ryle_status put_antenna(ms_store *store, const ryle_antennas *antennas, ryle_site site,
                               int64_t i) {
  double origin[3], position[3];
  TRY(ryle_site_to_itrf(site, origin));
  ryle_enu_to_itrf(site, antennas->positions + 3 * i, position);
  for (int axis = 0; axis < 3; axis++) position[axis] += origin[axis];
  char mount[32] = "";
  if (antennas->mounts) snprintf(mount, sizeof mount, "%s", mount_name(antennas->mounts[i]));
  for (char *letter = mount; *letter; letter++)
    if (*letter >= 'a' && *letter <= 'z') *letter += 'A' - 'a';
  return MS_PUT(store, "ANTENNA", i, 1, TEXT("NAME", antennas->names[i]),
                TEXT("STATION", antennas->names[i]), TEXT("TYPE", "GROUND-BASED"),
                TEXT("MOUNT", mount), MS_CELL("POSITION", position, 3), MS_CELL("OFFSET", ZEROS, 3),
                NUMBER("DISH_DIAMETER", antennas->diameters ? antennas->diameters[i] : 0),
                NOT_FLAGGED);
}

static ryle_status put_feed(ms_store *store, const ryle_antennas *antennas, const char *feeds,
                            int64_t i, double start) {
  static const float complex identity[] = {1, 0, 0, 1};
  int64_t count = (int64_t)strlen(feeds);
  const char *letters[2];
  double angles[2];
  for (int64_t k = 0; k < count; k++) {
    letters[k] = feeds[k] == 'x' ? "X" : feeds[k] == 'y' ? "Y" : feeds[k] == 'r' ? "R" : "L";
    angles[k] = feed_angle(antennas, i, feeds[k]);
  }
  return MS_PUT(store, "FEED", i, 1, INTEGER("ANTENNA_ID", i), INTEGER("FEED_ID", 0),
                INTEGER("SPECTRAL_WINDOW_ID", -1), INTEGER("BEAM_ID", -1), NUMBER("TIME", start),
                NUMBER("INTERVAL", FOREVER), INTEGER("NUM_RECEPTORS", count),
                MS_CELL("BEAM_OFFSET", ZEROS, 2, count), MS_CELL("POSITION", ZEROS, 3),
                MS_CELL("POLARIZATION_TYPE", letters, count),
                MS_CELL("POL_RESPONSE", identity, count, count),
                MS_CELL("RECEPTOR_ANGLE", angles, count));
}

static ryle_status put_polarisation(ms_store *store, const char *feeds) {
  enum { RR = 5, XX = 9 }; /* casacore's codes; RL, LR and LL follow RR */
  int32_t first = (strpbrk(feeds, "xy") ? XX : RR) + (strchr("yl", *feeds) ? 3 : 0);
  int32_t codes[] = {first, first + 1, first + 2, first + 3};
  int32_t receptors[] = {0, 0, 0, 1, 1, 0, 1, 1};
  int64_t count = feeds[1] ? 4 : 1;
  return MS_PUT(store, "POLARIZATION", 0, 1, INTEGER("NUM_CORR", count),
                MS_CELL("CORR_TYPE", codes, count), MS_CELL("CORR_PRODUCT", receptors, 2, count),
                NOT_FLAGGED);
}

static ryle_status put_window(ms_store *store, const ms_header *header, int64_t i) {
  enum { TOPOCENTRIC = 5 };
  int64_t count = header->windows[i].channels;
  const double *frequencies = header->frequencies + header->windows[i].first;
  const double *widths = header->widths + header->windows[i].first;
  char name[32];
  snprintf(name, sizeof name, "window %" PRId64, i);
  TRY(MS_PUT(store, "DATA_DESCRIPTION", i, 1, INTEGER("SPECTRAL_WINDOW_ID", i),
             INTEGER("POLARIZATION_ID", 0), NOT_FLAGGED));
  return MS_PUT(store, "SPECTRAL_WINDOW", i, 1, TEXT("NAME", name), INTEGER("NUM_CHAN", count),
                INTEGER("MEAS_FREQ_REF", TOPOCENTRIC), NUMBER("REF_FREQUENCY", frequencies[0]),
                MS_CELL("CHAN_FREQ", frequencies, count), MS_CELL("CHAN_WIDTH", widths, count),
                MS_CELL("EFFECTIVE_BW", widths, count), MS_CELL("RESOLUTION", widths, count),
                NUMBER("TOTAL_BANDWIDTH", frequencies[count - 1] - frequencies[0] + widths[0]),
                INTEGER("NET_SIDEBAND", 1), INTEGER("IF_CONV_CHAIN", 0), INTEGER("FREQ_GROUP", 0),
                TEXT("FREQ_GROUP_NAME", ""), NOT_FLAGGED);
}

static ryle_status put_history(ms_store *store, const ms_header *header, double start) {
  char message[160];
  snprintf(message, sizeof message, "Correlated by Ryle %s.%s", ryle_version(),
           header->van_vleck ? " The Van Vleck correction for the samples' quantisation is applied."
                             : "");
  const char *command = text_or(header->history, ""), *none = "";
  TRY(MS_PUT(store, "PROCESSOR", 0, 1, TEXT("TYPE", "CORRELATOR"), TEXT("SUB_TYPE", "Ryle"),
             INTEGER("TYPE_ID", -1), INTEGER("MODE_ID", -1), NOT_FLAGGED));
  return MS_PUT(store, "HISTORY", 0, 1, NUMBER("TIME", start), INTEGER("OBSERVATION_ID", 0),
                TEXT("MESSAGE", message), TEXT("PRIORITY", "NORMAL"), TEXT("ORIGIN", "ryle"),
                INTEGER("OBJECT_ID", 0), TEXT("APPLICATION", "ryle"),
                MS_CELL("CLI_COMMAND", &command, 1), MS_CELL("APP_PARAMS", &none, 1));
}

ryle_status ms_put_subtables(ms_store *store, const ms_header *header, double start) {
  ryle_antennas antennas = whole_antennas(header->antennas);
  for (int64_t i = 0; i < antennas.count; i++) {
    TRY(put_antenna(store, &antennas, header->site, i));
    TRY(put_feed(store, &antennas, header->feeds, i, start));
  }
  for (int64_t i = 0; i < header->window_count; i++) TRY(put_window(store, header, i));
  TRY(put_polarisation(store, header->feeds));
  return put_history(store, header, start);
}

ryle_status ms_put_observation(ms_store *store, const ms_header *header, const double span[2]) {
  double site[3];
  TRY(ryle_site_to_itrf(header->site, site));
  return MS_PUT(store, "OBSERVATION", 0, 1,
                TEXT("TELESCOPE_NAME", text_or(header->telescope, "unknown")),
                MS_CELL("TELESCOPE_LOCATION", site, 3), MS_CELL("TIME_RANGE", span, 2),
                TEXT("OBSERVER", "unknown"), TEXT("PROJECT", ""), TEXT("SCHEDULE_TYPE", ""),
                NUMBER("RELEASE_DATE", 0), NOT_FLAGGED);
}

ryle_status ms_put_field(ms_store *store, int64_t row, const char *name, ryle_direction direction,
                         double time) {
  double angles[] = {direction.ra, direction.dec};
  return MS_PUT(store, "FIELD", row, 1, TEXT("NAME", name), TEXT("CODE", ""), NUMBER("TIME", time),
                INTEGER("NUM_POLY", 0), INTEGER("SOURCE_ID", -1),
                MS_CELL("DELAY_DIR", angles, 2, 1), MS_CELL("PHASE_DIR", angles, 2, 1),
                MS_CELL("REFERENCE_DIR", angles, 2, 1), NOT_FLAGGED);
}
