/* The OpenCL variant for any format and any device. */
#include "correlator/opencl/tiles.h"

static const tile_kernel kernel = {.path = "correlator/opencl/plain.cl", .tile = 32, .items = 64};

static const char *lacks(const ryle_device *device) { return tiles_lack(device, &kernel); }

static const char *declines(const ryle_device *device, const void *problem) {
  return tiles_decline(device, problem);
}

static ryle_status create(correlator_plan *plan) { return tiles_create(plan, &kernel); }

const correlator_variant correlator_opencl_plain = {
    .traits = {.name = "opencl-plain", .kind = RYLE_OPENCL, .lacks = lacks, .declines = declines},
    .create = create,
    .destroy = tiles_destroy,
    .run = tiles_run,
};
