/* The CUDA variants: "hopper" is hopper.cu, and the others are warps.cu. */
#include "beamformer/cuda/design.h"
#include "core/integers.h"

enum {
  ALIGNMENT_BYTES = 1024,
  BARRIER_BYTES = 1024,
  MOST_HOPPER_STAGES = 12,
  MOST_WARP_STAGES = 4,
  FEW_BEAMS = 16,
  MOST_EXCHANGE_BYTES = 40000,
  BURST_BYTES = 4 << 20,        /* much more would leave the L2 cache before its use */
  LEAST_BURSTING_BEAM_TILES = 4 /* with fewer, most tiles would take part in a burst */
};

/* The bands whose operands are fetched together, or 0 unless writing voltages is the limit. */
static int64_t burst_bands(const beamformer_problem *problem, const beam_design *design) {
  if (!design->gathers_rows || design->beam_tiles < LEAST_BURSTING_BEAM_TILES) return 0;
  int64_t rows = 2 * design->band_pairs * TILE_TIMES + design->beam_tiles * design->columns;
  return BURST_BYTES / (rows * problem->polarizations * design->packed_row_bytes);
}

static ryle_status create_warps(beamformer_plan *plan, int generation) {
  const beamformer_problem *problem = &plan->problem;
  beam_design design;
  design_beamformer(problem,
                    (tile_limits){FEW_BEAMS, generation ? 128 : 64, MOST_EXCHANGE_BYTES, false},
                    &design);
  int64_t tile_stages = divide_up(design.packed_row_bytes, STAGE_ROW_BYTES);
  /* With few beams, memory is the limit, and several thread blocks keep it busy together. */
  int resident = design.columns == FEW_BEAMS && tile_stages <= 2 ? 3
                 : design.columns * problem->polarizations < 128 ? 2
                                                                 : 1;
  int64_t room = max64(plan->device->shared_bytes / resident / design.stage_bytes, 2);
  int stages = generation < 80
                   ? 1
                   : (int)min64(tile_stages <= room ? tile_stages + 1 : room, MOST_WARP_STAGES);
  design.source = "beamformer/cuda/warps.cu";
  design.threads = 256;
  design.shared_bytes =
      (int)max64(min64(stages, tile_stages) * design.stage_bytes, design.exchange_bytes);
  define_integer(&design.constants, "STAGES", stages);
  define_integer(&design.constants, "GENERATION", generation);
  define_integer(&design.constants, "RESIDENT_BLOCKS", generation >= 80 ? resident : 1);
  return cuda_beamformer_create(plan, &design);
}

static ryle_status create_hopper(beamformer_plan *plan) {
  /* wgmma takes as long over a few columns as over 32. */
  if (plan->problem.beams <= FEW_BEAMS) return create_warps(plan, 80);
  beam_design design;
  design_beamformer(&plan->problem, (tile_limits){32, 128, MOST_EXCHANGE_BYTES, true}, &design);
  int64_t room =
      plan->device->shared_bytes - ALIGNMENT_BYTES - BARRIER_BYTES - design.exchange_bytes;
  int stages = (int)min64(room / design.stage_bytes, MOST_HOPPER_STAGES);
  design.source = "beamformer/cuda/hopper.cu";
  design.uses_copy_engine = true;
  design.threads = 384;
  design.shared_bytes = design.exchange_bytes + stages * design.stage_bytes + ALIGNMENT_BYTES;
  define_integer(&design.constants, "STAGES", stages);
  define_integer(&design.constants, "GENERATION", 90);
  define_integer(&design.constants, "BURST_BANDS", burst_bands(&plan->problem, &design));
  return cuda_beamformer_create(plan, &design);
}

static ryle_status create_sm80(beamformer_plan *plan) { return create_warps(plan, 80); }
static ryle_status create_sm75(beamformer_plan *plan) { return create_warps(plan, 75); }
static ryle_status create_plain(beamformer_plan *plan) { return create_warps(plan, 0); }

static const char *declines_sm75(const ryle_device *device, const void *problem) {
  ryle_type precision = ((const beamformer_problem *)problem)->precision;
  return precision == RYLE_CBF16 || precision == RYLE_CI1 ? "a precision of fp16, fp8 or 8 bits"
                                                          : NULL;
}

#define CUDA_VARIANT(title, lacking, declining, creating)                                          \
  {                                                                                                \
    .traits = {.name = (title), .kind = RYLE_CUDA, .lacks = (lacking), .declines = (declining)},   \
    .create = (creating), .destroy = cuda_beamformer_destroy,                                      \
    .set_weights = cuda_beamformer_set_weights, .run = cuda_beamformer_run                         \
  }

const beamformer_variant beamformer_hopper =
    CUDA_VARIANT("hopper", lacks_hopper, NULL, create_hopper);
const beamformer_variant beamformer_mma_sm80 =
    CUDA_VARIANT("mma-sm80", lacks_sm80, NULL, create_sm80);
const beamformer_variant beamformer_mma_sm75 =
    CUDA_VARIANT("mma-sm75", lacks_sm75, declines_sm75, create_sm75);
const beamformer_variant beamformer_cuda_plain =
    CUDA_VARIANT("cuda-plain", NULL, NULL, create_plain);
