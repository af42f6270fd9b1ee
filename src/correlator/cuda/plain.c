/* Variant "cuda-plain": see plain.cu. */
#include "core/integers.h"
#include "correlator/cuda/design.h"

static ryle_status create(correlator_plan *plan) {
  const sample_format *format = &plan->problem.samples.format;
  kernel_design design = {.source = "correlator/cuda/plain.cu",
                          .operand = {.name = "void",
                                      .bits = format->bits,
                                      .coding = format->coding,
                                      .whole = format->integer,
                                      .products = 8,
                                      .run_times = format->integer ? INTEGER_RUN : FLOAT_RUN,
                                      .scale = 1},
                          .tile_inputs = 64,
                          .block_times = 16,
                          .stage_blocks = 1,
                          .threads = 256};
  int inputs = (int)plan->problem.inputs, across = (int)divide_up(inputs, design.tile_inputs);
  design.tiles = (tile_plan){.tile_channels = 1,
                             .tiles_across = across,
                             .spanned_inputs = inputs,
                             .side_inputs = design.tile_inputs};
  return cuda_correlator_create(plan, &design);
}

const correlator_variant correlator_cuda_plain = {
    .traits = {.name = "cuda-plain", .kind = RYLE_CUDA},
    .create = create,
    .destroy = cuda_correlator_destroy,
    .run = cuda_correlator_run,
};
