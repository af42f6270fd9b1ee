/* Variant "cuda-plain": see plain.cu. */
#include "correlator/cuda/design.h"

static ryle_status create(correlator_plan *plan) {
  const sample_format *format = &plan->problem.samples.format;
  kernel_design design = {.source = "correlator/cuda/plain.cu",
                          .operand = {.bits = format->bits,
                                      .coding = format->coding,
                                      .whole = format->integer,
                                      .scale = 1},
                          .reads_any_samples = true,
                          .tile_inputs = 64,
                          .block_times = 16,
                          .stage_blocks = 1,
                          .threads = 256};
  return cuda_correlator_create(plan, &design);
}

const correlator_variant correlator_cuda_plain = {
    .traits = {.name = "cuda-plain", .kind = RYLE_CUDA},
    .create = create,
    .destroy = cuda_correlator_destroy,
    .run = cuda_correlator_run,
};
