/* The variants on warp-wide tensor cores: see mma.cu. Each also runs on later GPUs. */
#include "core/integers.h"
#include "correlator/cuda/design.h"

enum { BLOCK_BYTES = 128 * 32, MOST_STAGES = 4 };

static unsigned taken(int generation) {
  return generation == 70 ? TAKES_HALF : TAKES_INT8 | TAKES_HALF;
}

static ryle_status create(correlator_plan *plan, int generation, unsigned types) {
  kernel_design design = {.source = "correlator/cuda/mma.cu",
                          .tile_inputs = 128,
                          .stage_blocks = generation >= 80 ? 4 : 2,
                          .threads = 256};
  choose_operand(&plan->problem.samples, types, &design.operand);
  design.block_times = 128 / design.operand.bits;
  int sides = plan->problem.inputs > design.tile_inputs ? 2 : 1;
  int stage_bytes = sides * design.stage_blocks * BLOCK_BYTES;
  int stages =
      generation >= 80 ? (int)min64(plan->device->shared_bytes / stage_bytes, MOST_STAGES) : 2;
  design.shared_bytes = stages * stage_bytes;
  define_integer(&design.constants, "GENERATION", generation);
  define_integer(&design.constants, "STAGES", stages);
  return cuda_correlator_create(plan, &design);
}

static bool fits(const void *problem, unsigned types) {
  operand_form operand;
  return choose_operand(&((const correlator_problem *)problem)->samples, types, &operand);
}

static const char *declines_wide(const ryle_device *device, const void *problem) {
  return fits(problem, taken(80)) ? NULL : "samples that fit 8-bit integers or fp16";
}

static const char *declines_beyond_int4(const ryle_device *device, const void *problem) {
  return fits(problem, TAKES_INT4) ? NULL : "samples that fit 4-bit integers";
}

/* Volta's tensor cores have no integer sums, and fp32 ones would not be exact. */
static const char *declines_beyond_half(const ryle_device *device, const void *problem) {
  return fits(problem, taken(70)) ? NULL : "floating-point samples that fit fp16";
}

static const char *lacks_sm70(const ryle_device *device) {
  return device->architecture >= 70 && device->architecture <= 90 ? NULL
                                                                  : "a GPU from Volta to Hopper";
}

/* Later GPUs emulate 4-bit products, slowly. Hopper can check them, and prefers its own variant. */
static const char *lacks_sm80_int4(const ryle_device *device) {
  return !lacks_sm80(device) && device->architecture <= 90 ? NULL : "a GPU from Ampere to Hopper";
}

static const char *lacks_sm75_int4(const ryle_device *device) {
  return !lacks_sm75(device) && device->architecture <= 90 ? NULL : "a GPU from Turing to Hopper";
}

static ryle_status create_sm80(correlator_plan *plan) { return create(plan, 80, taken(80)); }
static ryle_status create_sm75(correlator_plan *plan) { return create(plan, 75, taken(75)); }
static ryle_status create_sm70(correlator_plan *plan) { return create(plan, 70, taken(70)); }
static ryle_status create_sm80_int4(correlator_plan *plan) { return create(plan, 80, TAKES_INT4); }
static ryle_status create_sm75_int4(correlator_plan *plan) { return create(plan, 75, TAKES_INT4); }

#define MMA_VARIANT(title, lacking, declining, creating)                                           \
  {                                                                                                \
    .traits = {.name = (title), .kind = RYLE_CUDA, .lacks = (lacking), .declines = (declining)},   \
    .create = (creating), .destroy = cuda_correlator_destroy, .run = cuda_correlator_run           \
  }

const correlator_variant correlator_mma_sm80_int4 =
    MMA_VARIANT("mma-sm80-int4", lacks_sm80_int4, declines_beyond_int4, create_sm80_int4);
const correlator_variant correlator_mma_sm80 =
    MMA_VARIANT("mma-sm80", lacks_sm80, declines_wide, create_sm80);
const correlator_variant correlator_mma_sm75_int4 =
    MMA_VARIANT("mma-sm75-int4", lacks_sm75_int4, declines_beyond_int4, create_sm75_int4);
const correlator_variant correlator_mma_sm75 =
    MMA_VARIANT("mma-sm75", lacks_sm75, declines_wide, create_sm75);
const correlator_variant correlator_mma_sm70 =
    MMA_VARIANT("mma-sm70", lacks_sm70, declines_beyond_half, create_sm70);
