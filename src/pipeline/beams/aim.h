/* Where the beams point as time goes on, and how long one set of weights serves. */
#ifndef RYLE_PIPELINE_BEAMS_AIM_H
#define RYLE_PIPELINE_BEAMS_AIM_H

#include "pipeline/front.h"

typedef struct {
  const front_end *front;
  ryle_beams beams;
  double *vectors;       /* [beam][3], in east, north and up, as aim_at found them last */
  ryle_direction centre; /* that the aim chose, if the front's config points here */
  bool moves;            /* the weights change with time */
  double seconds;        /* for which weights then serve */
} beam_aim;

/* Call between front_open and front_build. If tracked beams would lose signal across a channel, it
 * gives the front a phase centre among them. The aim must not move after this. */
ryle_status aim_init(beam_aim *aim, front_end *front, const ryle_beams *beams);
void aim_free(beam_aim *aim);

ryle_status aim_at(beam_aim *aim, ryle_time time);

/* For headers: a beam's RA and Dec, at the start if it stands still. Zeros if the site or the start
 * that this takes is unknown. */
ryle_status aim_direction(const beam_aim *aim, int64_t beam, ryle_direction *direction);

/* The unit vector towards a tracked direction. */
ryle_status aim_vector(const beam_aim *aim, ryle_direction direction, ryle_time time,
                       double vector[3]);

#endif
