/* Variant "hopper": see hopper.cu. */
#include "core/integers.h"
#include "correlator/cuda/design.h"

enum {
  TAKEN = TAKES_INT4 | TAKES_INT8 | TAKES_FLOAT8 | TAKES_HALF | TAKES_BFLOAT | TAKES_FLOAT,
  ALIGNMENT_BYTES = 1024,
  STATIC_SHARED_BYTES = 4608, /* barriers and column sums */
  WIDEST_TILE = 160,          /* whose sums leave a warpgroup enough registers */
  MOST_JOINING_ACROSS = 3,    /* with more tiles, one fewer gains less than short stages lose */
  LEAST_STAGES = 4,
  MOST_STAGES = 6, /* more scatter the reads of small arrays, which memory limits */
  MOST_LONE_STAGE_BYTES = 24576,
};

/* Of one block of time: the columns, converted or put in order, unless wgmma takes them as they
 * are. */
static int plane_bytes(const kernel_design *design) {
  int kind = design->tiles.stored.kind;
  int planes = design->operand.planes;
  if (!planes && (kind == ARRANGED_BLOCKS || kind == ARRANGED_TIMES)) return 0;
  return 32 * design->tiles.side_inputs * (planes && design->operand.bits <= 8 ? planes : 1);
}

/* The blocks whose terms a warpgroup's registers hold beside its sums. It must multiply a stage in
 * one go: in several, ptxas serialises the products (its note C7511). */
static int held_blocks(const kernel_design *design) {
  int inputs = design->tiles.side_inputs,
      widens = design->operand.planes && design->operand.bits <= 8;
  return (inputs > 128 || design->tiles.joins_corner ? 4
          : inputs > 96 && !widens                   ? 6
                                                     : 8) /
         (widens ? 2 : 1);
}

/* Corners make the stages shorter, and are left out where that would make them too short. */
static void choose_tiles(const correlator_problem *problem, kernel_design *design) {
  tile_plan *tiles = &design->tiles;
  design->most_lone_inputs = design->most_last_inputs = WIDEST_TILE;
  plan_tiles(problem, design);
  tiles->joins_corner = tiles->tiles_across > 1 && tiles->tiles_across <= MOST_JOINING_ACROSS &&
                        tiles->last_inputs <= 64;
  if (held_blocks(design) >= tiles->least_blocks) return;
  design->most_lone_inputs = design->most_last_inputs = design->tile_inputs;
  tiles->joins_corner = false;
  plan_tiles(problem, design);
}

/* Few copies are quicker to start. But one can hold several blocks only if it fills their sides. */
static int box_pieces(const kernel_design *design) {
  const tile_plan *tiles = &design->tiles;
  if (tiles->stored.kind != ARRANGED_BLOCKS || tiles->tile_channels > 1) return 1;
  if (tiles->tiles_across == 1) return design->stage_blocks;
  return tiles->side_inputs == design->tile_inputs ? design->stage_blocks / 2 : 1;
}

static ryle_status create(correlator_plan *plan) {
  kernel_design design = {.source = "correlator/cuda/hopper.cu",
                          .uses_copy_engine = true,
                          .tile_inputs = 128,
                          .threads = 384};
  /* The sums of 16-bit integers would not fit a warpgroup's registers. */
  if (!choose_operand(&plan->problem.samples, TAKEN, &design.operand))
    return correlator_mma_sm80.create(plan);
  choose_tiles(&plan->problem, &design);
  int block_bytes = staged_block_bytes(&design) + plane_bytes(&design);
  int64_t blocks =
      (plan->device->shared_bytes - ALIGNMENT_BYTES - STATIC_SHARED_BYTES) / block_bytes;
  /* Each stage costs a pause in the products. */
  int64_t most = min64(blocks / LEAST_STAGES, held_blocks(&design));
  if (design.tiles.tiles_across == 1)
    most = min64(most, MOST_LONE_STAGE_BYTES / staged_block_bytes(&design));
  int step = design.tiles.least_blocks;
  design.stage_blocks = (int)max64(most / step, 1) * step;
  int stages = (int)min64(blocks / design.stage_blocks, MOST_STAGES);
  design.shared_bytes = stages * design.stage_blocks * block_bytes + ALIGNMENT_BYTES;
  design.box_pieces = box_pieces(&design);
  define_integer(&design.constants, "BOX_PIECES", design.box_pieces);
  define_integer(&design.constants, "STAGES", stages);
  define_integer(&design.constants, "PLANE_BYTES", plane_bytes(&design) * design.stage_blocks);
  return cuda_correlator_create(plan, &design);
}

const correlator_variant correlator_hopper = {
    .traits = {.name = "hopper", .kind = RYLE_CUDA, .lacks = lacks_hopper},
    .create = create,
    .destroy = cuda_correlator_destroy,
    .run = cuda_correlator_run,
};
