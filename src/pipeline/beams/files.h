/* The files of a set of beams: one .npy array, or a filterbank or a recording for each. */
#ifndef RYLE_PIPELINE_BEAMS_FILES_H
#define RYLE_PIPELINE_BEAMS_FILES_H

#include "pipeline/beams/aim.h"

#include <ryle/output.h>
#include <ryle/sigproc.h>
#include <ryle/writer.h>

typedef struct {
  const front_end *front;
  const beam_aim *aim;      /* at the start; NULL for the incoherent sum */
  const char *const *paths; /* [beam], or one if it ends in .npy */
  int64_t beams;
  bool voltages;
  int64_t components;  /* polarisations, or Stokes parameters */
  int64_t integration; /* spectra in one time of the files */
  int64_t bits;        /* 0: the format's default */
  const char *telescope;
} beam_files_config;

typedef struct {
  beam_files_config config;
  int64_t row_values; /* of one beam at one time: [component][channel][part] */
  bool reversed;      /* the files want the channels in the other order */
  ryle_npy *npy;
  struct {
    ryle_sigproc *filterbank;
    ryle_writer *recording;
    float factor; /* of 8-bit voltages; 0 until the beam has had a signal */
  } * each;
  int64_t clipped, values;
} beam_files;

/* Call beam_files_close whatever the outcome. */
ryle_status beam_files_create(beam_files *files, beam_files_config config);

/* `rows` is [time][beam][row] for a .npy array, else [beam][time][row]. It is overwritten. */
ryle_status beam_files_write(beam_files *files, float *rows, int64_t times);
ryle_status beam_files_close(beam_files *files, ryle_status status);

#endif
