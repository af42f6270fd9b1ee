/* The beams of `ryle beamform`, `ryle dedisperse` and `ryle fold`. */
#ifndef RYLE_CLI_COMMANDS_BEAMFORM_BEAMFORM_H
#define RYLE_CLI_COMMANDS_BEAMFORM_BEAMFORM_H

#include "support/products.h"

typedef struct {
  const char *table, *table_output, *gains;
  ryle_direction direction;
  double azimuth_elevation[2]; /* degrees */
  double radius, spacing;
  double taper_metres;
  const char *excluded;
} beam_options;

/* Their offsets are into beam_options. */
extern const option direction_options[];

typedef struct {
  ryle_beams *beams;
  float *taper;       /* [receiver], from --taper and --exclude */
  const float *gains; /* or NULL; it points into the next */
  float *all_gains;
} beam_set;

/* The first does what needs no input. Call close_beams whatever the outcome. */
ryle_status begin_beams(const invocation *call, const beam_options *options, beam_set *set);
ryle_status open_beams(const invocation *call, const beam_options *options, const open_job *opened,
                       beam_set *set);
void close_beams(beam_set *set);

/* Saves the table that --write-beams asks for, if any. */
ryle_status save_beams(const invocation *call, const beam_options *options, const beam_set *set);

/* Its name and direction, for --json. */
json_t *beam_json(const ryle_beams *beams, int64_t beam);

#endif
