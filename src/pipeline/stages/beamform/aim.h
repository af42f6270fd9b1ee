/* Where the beams point as time goes on, and how long one set of weights serves. */
#ifndef RYLE_PIPELINE_STAGES_BEAMFORM_AIM_H
#define RYLE_PIPELINE_STAGES_BEAMFORM_AIM_H

#include "pipeline/graph/stage.h"

typedef struct {
  const stage *owner;
  ryle_beams beams;
  double *vectors;       /* [beam][3], in east, north and up, as aim_at found them last */
  ryle_direction centre; /* towards which the input is delayed, or is to be */
  bool centred;          /* else there is no such direction */
  bool stands; /* the input is to be delayed towards the next, for beams that stand still */
  double standing_centre[3];
  double
      direction_seconds; /* for which tracked vectors may be turned with the sky, not found anew */
  bool moves;            /* the weights change with time */
  double seconds;        /* for which weights then serve */
} beam_aim;

/* It needs only the outline of the stage's input. If that has no phase centre, and the beams
 * would lose signal across a channel, it chooses one among them. It refuses beams that would still
 * lose much, or might. `taper` may be NULL. */
ryle_status aim_init(beam_aim *aim, stage *owner, const ryle_beams *beams, const float *taper);

ryle_status aim_at(beam_aim *aim, ryle_time time);

/* What is added to each beam's two angles at a time: zeros, unless they move with the Sun. */
ryle_status beams_motion(const stream_info *stream, const ryle_beams *beams, ryle_time time,
                         double moved[2]);

/* The unit vector along two angles, as ryle_beams has them. */
ryle_status beam_vector(const ryle_observer *observer, bool tracked, const double angles[2],
                        ryle_time time, double vector[3]);

#endif
