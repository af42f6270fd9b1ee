#include "formats/mounts.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <ctype.h>
#include <math.h>

static const char *const spellings[][7] = {
    [RYLE_OTHER_MOUNT] = {"other", "unknown", "bizarre"},
    [RYLE_ALT_AZ] = {"alt-az", "az-el", "el-az", "az-alt", "altazimuth"},
    [RYLE_EQUATORIAL] = {"equatorial", "equa", "polar", "ha-dec"},
    [RYLE_X_Y] = {"x-y"},
    [RYLE_NASMYTH_RIGHT] = {"alt-az+nasmyth-r", "nasmyth-r", "nasmyth-right"},
    [RYLE_NASMYTH_LEFT] = {"alt-az+nasmyth-l", "nasmyth-l", "nasmyth-left"},
    [RYLE_FIXED_MOUNT] = {"fixed"},
    [RYLE_PHASED_MOUNT] = {"phased"},
};

ryle_antennas whole_antennas(const ryle_antennas *antennas) {
  ryle_antennas whole = {0};
  memcpy(&whole, antennas, antennas->size < sizeof whole ? antennas->size : sizeof whole);
  return whole;
}

ryle_status check_mounts(const ryle_antennas *antennas) {
  for (int64_t i = 0; i < antennas->count; i++) {
    if (antennas->mounts)
      TRY(check_range("an antenna's mount", antennas->mounts[i], 0, COUNT_OF(spellings) - 1));
    if (antennas->diameters) TRY(check_finite("an antenna's diameter", antennas->diameters[i]));
    TRY(check_finite("a feed's angle",
                     feed_angle(antennas, i, 'x') + feed_angle(antennas, i, 'y')));
  }
  return RYLE_OK;
}

const char *mount_name(ryle_mount mount) { return spellings[mount][0]; }

static bool same_letters(const char *text, const char *lower) {
  for (;; text++, lower++) {
    text += strspn(text, " +-_/");
    lower += strspn(lower, "+-");
    if (tolower((unsigned char)*text) != *lower) return false;
    if (!*lower) return true;
  }
}

bool find_mount(const char *text, ryle_mount *mount) {
  for (int row = 0; row < COUNT_OF(spellings); row++)
    for (const char *const *spelling = spellings[row]; *spelling; spelling++)
      if (same_letters(text, *spelling)) {
        *mount = (ryle_mount)row;
        return true;
      }
  return false;
}

double feed_angle(const ryle_antennas *antennas, int64_t antenna, char feed) {
  const double *angles =
      antennas->feed_angles ? antennas->feed_angles + 2 * antenna : (const double[]){0, NAN};
  if (feed == 'x' || feed == 'r') return angles[0];
  return isnan(angles[1]) ? angles[0] + (feed == 'y' ? M_PI / 2 : 0) : angles[1];
}
