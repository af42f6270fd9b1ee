/* The OpenCL variant that does two 4-bit products with each multiply-add. */
#include "correlator/opencl/tiles.h"

static const tile_kernel kernel = {.path = "correlator/opencl/packed.cl",
                                   .tile = 64,
                                   .items = 128,
                                   .step_times = 32,
                                   .step_bytes = 32};

static const char *lacks(const ryle_device *device) { return tiles_lack(device, &kernel); }

static const char *declines(const ryle_device *device, const void *problem) {
  const sample_format *format = &((const correlator_problem *)problem)->samples.format;
  if (!format->integer || format->bits > 4) return "whole-numbered samples of at most 4 bits";
  return tiles_decline(device, problem);
}

static ryle_status create(correlator_plan *plan) { return tiles_create(plan, &kernel); }

const correlator_variant correlator_opencl_packed = {
    .traits = {.name = "opencl-packed", .kind = RYLE_OPENCL, .lacks = lacks, .declines = declines},
    .create = create,
    .destroy = tiles_destroy,
    .run = tiles_run,
};
