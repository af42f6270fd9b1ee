/* What the CUDA variants share on the host: the problem's constants, and what calls carry over. */
#ifndef RYLE_DEDISPERSER_CUDA_MODULE_H
#define RYLE_DEDISPERSER_CUDA_MODULE_H

#include "dedisperser/problem.h"
#include "device/cuda.h"

/* A variant's state starts with this. */
typedef struct {
  cuda_module *module;
  cuda_kernel find_lost, write_flags, release, hold, save_history, move_position;
  unsigned *lost_bounds;
} dedisperser_module;

extern const dedisperser_carryover dedisperser_cuda_carryover;

/* Makes a zeroed state of `state_bytes`, and compiles `path`, which includes carryover.cuh, with
 * the problem's constants added to the variant's own. */
ryle_status dedisperser_module_create(dedisperser_plan *plan, size_t state_bytes, const char *path,
                                      kernel_constants *constants);

/* Frees the state too. */
void dedisperser_module_destroy(dedisperser_plan *plan);

#endif
