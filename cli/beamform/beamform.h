/* What the parts of `ryle beamform` share. */
#ifndef RYLE_CLI_BEAMFORM_BEAMFORM_H
#define RYLE_CLI_BEAMFORM_BEAMFORM_H

#include "job.h"

typedef struct {
  const char *table, *table_output;
  ryle_direction direction;
  double azimuth_elevation[2]; /* degrees */
  double radius, spacing;
  double taper_metres;
  const char *excluded;
} beam_options;

/* Their offsets are into beam_options. */
extern const option direction_options[];

/* Reads or tiles the beams that the options ask for. */
ryle_status choose_beams(const invocation *call, const beam_options *options,
                         const open_job *opened, ryle_beams **beams);

/* Fills `taper`, [receiver], from --taper and --exclude. */
ryle_status choose_taper(const beam_options *options, const open_job *opened, float *taper);

#endif
