/* The stage that turns a front's spectra into beams, on the same device: it steers, tracks and
 * beamforms. Its output's receivers are the beams, so any stage that takes a front's blocks can
 * take its voltages.
 *
 *   front_open, beam_stage_plan, front_build, beam_stage_init, set `next`, front_run */
#ifndef RYLE_PIPELINE_BEAMS_STAGE_H
#define RYLE_PIPELINE_BEAMS_STAGE_H

#include "pipeline/beams/aim.h"
#include "pipeline/beams/calibration.h"

#include <ryle/beamformer.h>
#include <ryle/steering.h>

typedef struct {
  const ryle_beams *beams;
  const float *gains, *taper; /* as in ryle_beamform_config */
  ryle_detection detection;
  int64_t integration; /* spectra in a sum of Stokes parameters; default 1 */
  bool incoherent;
  ryle_type type;            /* of voltages; default cf32 */
  const ryle_layout *layout; /* of voltages; default channel, receiver, pol, time */
  const char *variant;
} beam_request;

typedef struct {
  /* Of voltages; for Stokes parameters only its shape, bytes and level hold, and they lie as
   * ryle/beamformer.h says. The level is that of the latest block: it changes only if an input's
   * scale is settled late. */
  flow_format output;
  /* A block's `times` are spectra. It starts a sum or, if sums are longer than blocks, lies within
   * one, so each of its `sums` but the last has `integration` spectra. */
  consumer next;
  int64_t integration, sums;
  int64_t incoherent_offset, bytes; /* in a block's samples: where that sum starts, and ends */
  ryle_beamformer_info info;

  beam_request request;
  front_end *front;
  beam_aim aim;
  calibration calibration;
  ryle_steering *steering;
  ryle_beamformer *beamformer;
  float *weights, *incoherent_weights;
  char *beams;
  int64_t spectra, steered_until;
  ryle_time epoch; /* of the steering's directions */
} beam_stage;

/* Fills in what the stage wants of the front. Call beam_stage_free whatever the outcome, once the
 * stream has finished. The stage must not move after this. */
ryle_status beam_stage_plan(beam_stage *stage, front_end *front, beam_request request,
                            front_request *wanted);
ryle_status beam_stage_init(beam_stage *stage);
void beam_stage_free(beam_stage *stage);
ryle_status beam_stage_take(void *stage, const flow_block *block);

#endif
