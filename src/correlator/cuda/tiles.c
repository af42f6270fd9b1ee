/* Which inputs each tile has, and where it finds their samples. */
#include "core/error.h"
#include "core/integers.h"
#include "correlator/cuda/design.h"

/* Tiles of joined channels start at a multiple of 16 bytes, and so up to this many inputs early. */
static int64_t most_shift(const kernel_design *design, int64_t inputs) {
  int64_t chunk_inputs = 64 / design->operand.bits;
  return design->tiles.joins_channels ? chunk_inputs - common_divisor(chunk_inputs, inputs) : 0;
}

static void find_samples(const correlator_problem *problem, kernel_design *design) {
  tile_plan *tiles = &design->tiles;
  sample_arrangement *stored = &tiles->stored;
  tiles->repacks = !design->operand.keeps_codes || !find_arrangement(&problem->samples, stored) ||
                   stored->kind == ARRANGED_RECEIVERS ||
                   (design->reads_only_blocks && stored->kind != ARRANGED_BLOCKS);
  int64_t block_bytes = 32 * problem->inputs;
  if (tiles->repacks)
    *stored = (sample_arrangement){.kind = ARRANGED_BLOCKS,
                                   .pol = 32,
                                   .receiver = 32 * problem->polarizations,
                                   .channel =
                                       block_bytes * divide_up(problem->times, design->block_times),
                                   .time = block_bytes};
  tiles->joins_channels = stored->kind == ARRANGED_INPUTS && problem->channels > 1 &&
                          stored->channel == problem->inputs * design->operand.bits / 4 &&
                          problem->channels * stored->channel <= MOST_ARRANGED_ROW_BYTES;
}

/* As many as fit one tile, in equal shares. */
static int choose_tile_channels(const correlator_problem *problem, const kernel_design *design) {
  if (design->tiles.stored.kind == ARRANGED_INPUTS && !design->tiles.joins_channels) return 1;
  for (int64_t most = design->tile_inputs / problem->inputs; most > 1; most--) {
    int64_t channels = divide_up(problem->channels, divide_up(problem->channels, most));
    int64_t inputs = channels * problem->inputs;
    if (inputs + most_shift(design, inputs) <= design->tile_inputs) return (int)channels;
  }
  return 1;
}

void plan_tiles(const correlator_problem *problem, kernel_design *design) {
  tile_plan *tiles = &design->tiles;
  design->block_times = 128 / design->operand.bits;
  find_samples(problem, design);
  tiles->tile_channels = choose_tile_channels(problem, design);
  int64_t inputs = tiles->tile_channels * problem->inputs;
  int spanned = tiles->spanned_inputs = (int)(inputs + most_shift(design, inputs));
  int before_last = spanned <= design->most_lone_inputs
                        ? 0
                        : (int)divide_up(spanned - design->most_last_inputs, design->tile_inputs);
  tiles->tiles_across = before_last + 1;
  tiles->last_inputs = spanned - before_last * design->tile_inputs;
  tiles->side_inputs =
      (int)round_up(max64(tiles->last_inputs, before_last ? design->tile_inputs : 0), 32);
  /* The copy engine is slow on short rows. */
  tiles->row_inputs = design->uses_copy_engine ? (int)common_divisor(problem->inputs, 4) : 4;
  tiles->least_blocks = tiles->stored.kind == ARRANGED_TIMES ? 4 : 2;
}

int staged_block_bytes(const kernel_design *design) {
  const tile_plan *tiles = &design->tiles;
  int64_t row_inputs = tiles->stored.kind == ARRANGED_INPUTS ? 512 / design->operand.bits : 1;
  return (int)round_up(tiles->side_inputs, row_inputs) * 32 * (tiles->tiles_across > 1 ? 2 : 1);
}

/* One piece of a side of `inputs`, as stage.cuh has it. Times past the call's arrive as zeros. */
static cuda_tensor describe_pieces(const correlator_problem *problem, const kernel_design *design,
                                   const correlate_arguments *launch, int inputs) {
  const tile_plan *tiles = &design->tiles;
  const sample_arrangement *stored = &tiles->stored;
  int64_t sample_bytes = design->operand.bits / 4, channels = launch->channels, times = launch->end;
  int pols = (int)problem->polarizations, row = 32 * tiles->row_inputs;
  if (stored->kind == ARRANGED_BLOCKS)
    return (cuda_tensor){
        .sizes = {row, problem->inputs / tiles->row_inputs, divide_up(times, design->block_times),
                  channels},
        .strides = {row, stored->time, stored->channel},
        .box = {row, inputs / tiles->row_inputs, design->box_pieces, tiles->tile_channels},
        .swizzle_bytes = row};
  if (stored->kind == ARRANGED_INPUTS) {
    int64_t joined = tiles->joins_channels ? channels : 1;
    return (cuda_tensor){
        .sizes = {joined * problem->inputs * sample_bytes, times, 1, channels / joined},
        .strides = {stored->time, 16, tiles->joins_channels ? 16 : stored->channel},
        .box = {128, design->stage_blocks * design->block_times, 1, 1},
        .swizzle_bytes = 128};
  }
  int rows = stored->kind == ARRANGED_TIMES ? pols : 1; /* of each receiver */
  return (cuda_tensor){
      .sizes = {times * sample_bytes * pols / rows, rows, problem->receivers, channels},
      .strides = {rows > 1 ? stored->pol : 16, stored->receiver, stored->channel},
      .box = {128, rows, inputs / pols, tiles->tile_channels},
      .swizzle_bytes = 128};
}

ryle_status describe_samples(const correlator_plan *plan, const kernel_design *design,
                             correlate_arguments *launch) {
  const tile_plan *tiles = &design->tiles;
  for (int last = tiles->tiles_across == 1; last < 2; last++) {
    int inputs = last ? tiles->last_inputs / tiles->tile_channels : design->tile_inputs;
    if (design->box_pieces > 1) inputs = tiles->side_inputs;
    cuda_tensor tensor = describe_pieces(&plan->problem, design, launch, inputs);
    tensor.address = launch->samples;
    TRY(cuda_tensor_map(plan->device, &tensor, launch->tensor_maps[last]));
  }
  return RYLE_OK;
}
