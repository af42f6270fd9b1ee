/* The variants on warp-wide tensor cores: see mma.cu. Each also runs on later GPUs. */
#include "core/integers.h"
#include "correlator/cuda/design.h"

enum { LEAST_STAGES = 3, MOST_STAGES = 4, MOST_STAGE_STEPS = 8, STATIC_SHARED_BYTES = 2048 };

static unsigned taken(int generation) {
  unsigned turing = TAKES_INT4 | TAKES_INT8 | TAKES_INT16 | TAKES_FLOAT8 | TAKES_HALF;
  return generation == 70   ? TAKES_HALF
         : generation == 75 ? turing
                            : turing | TAKES_BFLOAT | TAKES_FLOAT;
}

static ryle_status create(correlator_plan *plan, int generation, unsigned types) {
  kernel_design design = {
      .source = "correlator/cuda/mma.cu", .reads_only_blocks = generation == 70, .threads = 256};
  choose_operand(&plan->problem.samples, types, &design.operand);
  /* 16-bit integers need three times the registers for their sums. */
  int patch_inputs = design.operand.whole && design.operand.bits == 16 ? 16 : 32;
  design.tile_inputs = design.most_last_inputs = 4 * patch_inputs;
  design.most_lone_inputs = 5 * patch_inputs;
  plan_tiles(&plan->problem, &design);
  int block_bytes = staged_block_bytes(&design), least = design.tiles.least_blocks;
  int64_t blocks = (plan->device->shared_bytes - STATIC_SHARED_BYTES) / block_bytes;
  /* Each stage costs a pause in the products. Split samples take two blocks for a step. Before
   * Ampere, a stage must wait in registers. */
  int step_blocks = design.operand.bits > 8 && design.operand.planes ? 2 : 1;
  int64_t most =
      generation < 80 ? 0 : min64(blocks / LEAST_STAGES, (int64_t)step_blocks * MOST_STAGE_STEPS);
  design.stage_blocks = (int)max64(most / least, 1) * least;
  int stages = (int)min64(blocks / design.stage_blocks, generation < 80 ? 2 : MOST_STAGES);
  design.shared_bytes = stages * design.stage_blocks * block_bytes;
  define_integer(&design.constants, "GENERATION", generation);
  define_integer(&design.constants, "STAGES", stages);
  return cuda_correlator_create(plan, &design);
}

static bool fits(const void *problem, unsigned types) {
  operand_form operand;
  return choose_operand(&((const correlator_problem *)problem)->samples, types, &operand);
}

static const char *declines_beyond_turing(const ryle_device *device, const void *problem) {
  return fits(problem, taken(75)) ? NULL : "samples that fit 16-bit integers or fp16";
}

static const char *declines_beyond_int4(const ryle_device *device, const void *problem) {
  return fits(problem, TAKES_NIBBLES) ? NULL : "samples that fit 4-bit integers";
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
static ryle_status create_sm80_int4(correlator_plan *plan) {
  return create(plan, 80, TAKES_NIBBLES);
}
static ryle_status create_sm75_int4(correlator_plan *plan) {
  return create(plan, 75, TAKES_NIBBLES);
}

#define MMA_VARIANT(title, lacking, declining, creating)                                           \
  {                                                                                                \
    .traits = {.name = (title), .kind = RYLE_CUDA, .lacks = (lacking), .declines = (declining)},   \
    .create = (creating), .destroy = cuda_correlator_destroy, .run = cuda_correlator_run           \
  }

const correlator_variant correlator_mma_sm80_int4 =
    MMA_VARIANT("mma-sm80-int4", lacks_sm80_int4, declines_beyond_int4, create_sm80_int4);
const correlator_variant correlator_mma_sm80 =
    MMA_VARIANT("mma-sm80", lacks_sm80, NULL, create_sm80);
const correlator_variant correlator_mma_sm75_int4 =
    MMA_VARIANT("mma-sm75-int4", lacks_sm75_int4, declines_beyond_int4, create_sm75_int4);
const correlator_variant correlator_mma_sm75 =
    MMA_VARIANT("mma-sm75", lacks_sm75, declines_beyond_turing, create_sm75);
const correlator_variant correlator_mma_sm70 =
    MMA_VARIANT("mma-sm70", lacks_sm70, declines_beyond_half, create_sm70);
