#include "formats/pulsar/candidate_png.h"

#include "core/error.h"
#include "formats/image/formats.h"
#include "formats/pulsar/pulsar_png.h"

#ifdef RYLE_HAVE_PNG
#include <math.h>
#include <stdlib.h>

static const panel PROFILE = {90, 160}, SPECTRUM = {270, 380}, BY_DM = {730, 164};

/* The profile is in units of its peak. */
static void draw_samples(canvas *picture, const candidate_picture *burst) {
  double values[CANDIDATE_BANDS * CANDIDATE_BINS], profile[CANDIDATE_BINS] = {0}, peak = 0;
  for (int i = 0; i < burst->bands * CANDIDATE_BINS; i++)
    profile[i % CANDIDATE_BINS] += values[i] = burst->sums[i / CANDIDATE_BINS][i % CANDIDATE_BINS];
  for (int bin = 0; bin < CANDIDATE_BINS; bin++) peak = fmax(peak, fabs(profile[bin]));
  double least = 0;
  for (int bin = 0; bin < CANDIDATE_BINS && peak > 0; bin++)
    least = fmin(least, profile[bin] /= peak);
  draw_curve(picture, PROFILE, profile, CANDIDATE_BINS, least - 0.06, 1.08, "");
  row_map map = {values, burst->bands, burst->first_hertz / 1e6, burst->last_hertz / 1e6};
  draw_map(picture, SPECTRUM, &map, CANDIDATE_BINS, "MHz");
  draw_bottom_scale(picture, PROFILE, 1e3 * burst->first_seconds, 1e3 * burst->last_seconds, NULL);
  draw_bottom_scale(picture, SPECTRUM, 1e3 * burst->first_seconds, 1e3 * burst->last_seconds, "ms");
}

static void draw_dms(canvas *picture, const candidate_picture *burst) {
  double snrs[CANDIDATE_DM_STEPS], least = burst->candidate.snr;
  int before = -1;
  for (int i = 0; i < CANDIDATE_DM_STEPS; i++) {
    snrs[i] = burst->snrs[i] > 0 ? burst->snrs[i] : NAN;
    if (isnan(snrs[i])) continue;
    /* Trials may lie further apart than the steps. */
    for (int k = before + 1; before >= 0 && k < i; k++)
      snrs[k] = snrs[before] + (snrs[i] - snrs[before]) * (k - before) / (i - before);
    least = fmin(least, snrs[i]);
    before = i;
  }
  draw_curve(picture, BY_DM, snrs, CANDIDATE_DM_STEPS, 0.9 * least, 1.08 * burst->candidate.snr,
             "S/N");
  draw_bottom_scale(picture, BY_DM, burst->first_dm, burst->last_dm, "DM");
}

ryle_status write_candidate_png(const char *path, bool replace, const candidate_picture *burst,
                                ryle_time utc) {
  const ryle_candidate *own = &burst->candidate;
  canvas *picture = new_canvas();
  if (!picture) return OUT_OF_MEMORY();
  draw_samples(picture, burst);
  draw_dms(picture, burst);
  draw_text(picture, (point){PANEL_LEFT, 30}, ALIGN_LEFT,
            "S/N %.1f   DM %.6g   W %.3g ms   Beam %d", own->snr, own->dm, 1e3 * own->width,
            (int)own->beam);
  draw_text(picture, (point){PANEL_LEFT, 60}, ALIGN_LEFT, "T %.6f s", own->time);
  char date[RYLE_TIME_TEXT_BYTES];
  if (ryle_time_is_known(utc) && ryle_time_format(utc, 3, date) == RYLE_OK)
    draw_text(picture, (point){PANEL_LEFT + PANEL_WIDTH, 60}, ALIGN_RIGHT, "%.10s %s UTC", date,
              date + 11);
  ryle_status status = save_canvas(picture, path, replace);
  free(picture);
  return status;
}

#else

ryle_status write_candidate_png(const char *path, bool replace, const candidate_picture *burst,
                                ryle_time utc) {
  return check_pulsar_png(path);
}

#endif
