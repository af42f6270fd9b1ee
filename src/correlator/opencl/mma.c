/* The OpenCL variant for NVIDIA's tensor cores. */
#include "correlator/opencl/tiles.h"

static const char *lacks(const ryle_device *device) {
  return device->architecture >= 80 ? NULL : "an NVIDIA GPU of compute capability 8.0 or later";
}

/* The only values of up to 8 bits that fp16 lacks are the outer levels of 2-bit samples. */
static const char *declines(const ryle_device *device, const void *problem) {
  const sample_format *format = &((const correlator_problem *)problem)->samples.format;
  if (format->coding != CODING_F16 && (format->bits > 8 || format->largest == CODEC_HIGH_LEVEL))
    return "samples that 8-bit integers or fp16 hold exactly";
  return tiles_decline(device, problem);
}

static ryle_status create(correlator_plan *plan) {
  static const tile_kernel bytes = {"correlator/opencl/mma.cl", .tile = 64, .items = 128,
                                    .step_times = 32, .step_bytes = 64};
  static const tile_kernel halves = {"correlator/opencl/mma.cl", .tile = 64, .items = 128,
                                     .step_times = 16, .step_bytes = 64};
  return tiles_create(plan, plan->problem.samples.format.integer ? &bytes : &halves);
}

const correlator_variant correlator_opencl_mma = {
    .traits = {.name = "opencl-mma", .kind = RYLE_OPENCL, .lacks = lacks, .declines = declines},
    .create = create,
    .destroy = tiles_destroy,
    .run = tiles_run,
};
