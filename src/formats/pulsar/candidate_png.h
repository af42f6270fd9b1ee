/* A candidate's picture: its profile, its dedispersed spectrum, and its S/N against DM. */
#ifndef RYLE_FORMATS_PULSAR_CANDIDATE_PNG_H
#define RYLE_FORMATS_PULSAR_CANDIDATE_PNG_H

#include <ryle/search.h>

enum { CANDIDATE_BINS = 128, CANDIDATE_BANDS = 64, CANDIDATE_DM_STEPS = 64 };

typedef struct {
  ryle_candidate candidate;
  int bands;
  float sums[CANDIDATE_BANDS][CANDIDATE_BINS]; /* of cleaned samples */
  double first_hertz, last_hertz;              /* the outer edges of the first and the last band */
  double first_seconds, last_seconds;          /* those of the bins, from the candidate's time */
  float snrs[CANDIDATE_DM_STEPS];              /* 0 where no boxcar passed the threshold */
  double first_dm, last_dm;
} candidate_picture;

/* `utc` is the candidate's, and may be unknown. */
ryle_status write_candidate_png(const char *path, bool replace, const candidate_picture *burst,
                                ryle_time utc);

#endif
