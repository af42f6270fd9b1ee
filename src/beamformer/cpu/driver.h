/* The body of every CPU variant of the beamformer. */
#ifndef RYLE_BEAMFORMER_CPU_DRIVER_H
#define RYLE_BEAMFORMER_CPU_DRIVER_H

#include "beamformer/cpu/loops.h"
#include "beamformer/problem.h"

ryle_status cpu_beamformer_create(beamformer_plan *plan, const beam_kernel *kernel,
                                  const beam_loops *loops);
void cpu_beamformer_destroy(beamformer_plan *plan);
ryle_status cpu_beamformer_set_weights(beamformer_plan *plan, ryle_stream stream,
                                       const void *weights);
ryle_status cpu_beamformer_run(beamformer_plan *plan, ryle_stream stream,
                               const ryle_beamformer_args *args);

#endif
