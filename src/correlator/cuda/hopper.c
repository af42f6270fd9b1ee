/* Variant "hopper": see hopper.cu. */
#include "core/integers.h"
#include "correlator/cuda/design.h"

enum {
  TAKEN = TAKES_INT4 | TAKES_INT8 | TAKES_FLOAT8 | TAKES_HALF,
  BLOCK_BYTES = 128 * 32,
  ALIGNMENT_BYTES = 1024,
  STATIC_SHARED_BYTES = 10240, /* barriers and column sums */
  MOST_STAGES = 6,             /* more scatter the reads of small arrays, which memory limits */
};

static const char *declines(const ryle_device *device, const void *problem) {
  operand_form operand;
  if (choose_operand(&((const correlator_problem *)problem)->samples, TAKEN, &operand)) return NULL;
  return "samples that fit 8-bit integers or fp16";
}

static ryle_status create(correlator_plan *plan) {
  kernel_design design = {.source = "correlator/cuda/hopper.cu",
                          .uses_copy_engine = true,
                          .tile_inputs = 128,
                          .threads = 384};
  const operand_form *operand = &design.operand;
  choose_operand(&plan->problem.samples, TAKEN, &design.operand);
  const char *name = operand->bits == 16  ? "Half"
                     : operand->bits == 4 ? "Int4"
                     : operand->whole     ? "Int8"
                                          : "Float8";
  int planes = operand->bits == 4 || (operand->bits == 8 && !operand->whole) ? 2 : 0;
  int sides = plan->problem.inputs > design.tile_inputs ? 2 : 1;
  design.block_times = 128 / operand->bits;
  /* Each stage costs a pause in the products, and the ring needs four of them. */
  design.stage_blocks = planes ? 2 : sides == 2 ? 6 : 4;
  int stage_bytes = (sides + planes) * design.stage_blocks * BLOCK_BYTES;
  int64_t room =
      plan->device->shared_bytes - ALIGNMENT_BYTES - (planes ? 1024 : STATIC_SHARED_BYTES);
  int stages = (int)min64(room / stage_bytes, MOST_STAGES);
  design.shared_bytes = stages * stage_bytes + ALIGNMENT_BYTES;
  define_text(&design.constants, "HOPPER_OPERAND", "%s", name);
  define_integer(&design.constants, "STAGES", stages);
  return cuda_correlator_create(plan, &design);
}

const correlator_variant correlator_hopper = {
    .traits = {.name = "hopper", .kind = RYLE_CUDA, .lacks = lacks_hopper, .declines = declines},
    .create = create,
    .destroy = cuda_correlator_destroy,
    .run = cuda_correlator_run,
};
