/* What the OpenCL variants share on the host. call.cl describes how the work is cut up. */
#ifndef RYLE_CORRELATOR_OPENCL_TILES_H
#define RYLE_CORRELATOR_OPENCL_TILES_H

#include "correlator/problem.h"

/* A variant's kernel file. */
typedef struct {
  const char *path;
  int tile;  /* inputs on a side of a work-group's tile */
  int items; /* in a work-group */
  /* The samples of one input that `repack` puts together, or 0 if the file has no such kernel. */
  int step_times, step_bytes;
} tile_kernel;

/* Bodies for a correlator_variant's functions. */
const char *tiles_lack(const ryle_device *device, const tile_kernel *kernel);
const char *tiles_decline(const ryle_device *device, const correlator_problem *problem);
ryle_status tiles_create(correlator_plan *plan, const tile_kernel *kernel);
void tiles_destroy(correlator_plan *plan);
ryle_status tiles_run(correlator_plan *plan, ryle_stream stream, const ryle_correlator_args *args);

#endif
