/* Takes a beam stage's blocks on the host: restores their level, finishes the sums that are longer
 * than a block, and hands them to the files in their order. */
#ifndef RYLE_PIPELINE_BEAMS_SINK_H
#define RYLE_PIPELINE_BEAMS_SINK_H

#include "pipeline/beams/files.h"

typedef struct {
  beam_files files;
  int64_t block_times; /* voltages or sums that a block has room for */
  float *rows;
  double *open_sums; /* [channel][beam][component] */
  int64_t open_spectra;
  int64_t times, spectra; /* that were written */
  double *energies;       /* [beam]: the sum of Stokes I over all that was written */
} beam_sink;

/* Call beam_sink_close whatever the outcome. */
ryle_status beam_sink_create(beam_sink *sink, beam_files_config config, int64_t block_times);

/* `block` is [channel][beam][component][block_times]. Its voltages are to be multiplied by `level`.
 */
ryle_status beam_sink_write(beam_sink *sink, const float *block, int64_t spectra, double level);

/* A sum that the input ends in is left out, unless it is the only one. */
ryle_status beam_sink_finish(beam_sink *sink);

ryle_status beam_sink_close(beam_sink *sink, ryle_status status);

#endif
