/* The end of the beamforming job: joins the channels of a team's ranks, and writes the beams and
 * the incoherent sum to files that may roll over. */
#ifndef RYLE_PIPELINE_BEAMS_OUTPUT_H
#define RYLE_PIPELINE_BEAMS_OUTPUT_H

#include "pipeline/beams/sink.h"
#include "pipeline/beams/stage.h"
#include "pipeline/roll.h"

typedef struct {
  const ryle_beamform_config *config;
  const beam_stage *stage;
  beam_sink beams, incoherent;

  /* What the open files' headers tell: all channels, and the time and aim of their start. */
  front_end front;
  beam_aim aim;
  double *directions; /* the aim's angles, and then its vectors */
  roll files;
  name_list beam_names, incoherent_name;
  int64_t spectra;
  char *joined; /* a block with all channels */
} beam_output;

/* Call beam_output_close whatever the outcome. The output must not move after this. */
ryle_status beam_output_create(beam_output *output, const ryle_beamform_config *config,
                               const beam_stage *stage);
ryle_status beam_output_close(beam_output *output, ryle_status status);

/* For a drain. A note is taken on the stage's thread, of the block that it has just made. */
int64_t beam_output_note_bytes(const beam_output *output);
void beam_output_note(const beam_output *output, int64_t spectra, void *note);
ryle_status beam_output_write(void *output, const void *block, const void *note);

#endif
