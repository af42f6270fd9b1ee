/* What sets one CUDA variant apart, and the plan that all of them make from it. */
#ifndef RYLE_CORRELATOR_CUDA_DESIGN_H
#define RYLE_CORRELATOR_CUDA_DESIGN_H

#include "correlator/cuda/correlate_abi.h"
#include "correlator/problem.h"
#include "device/cuda.h"

/* Sample types that a tensor-core kernel takes. */
enum {
  TAKES_NIBBLES = 1, /* 4 bits, multiplied as such */
  TAKES_INT4 = 2,    /* 4 bits, widened */
  TAKES_INT8 = 4,
  TAKES_INT16 = 8,
  TAKES_FLOAT8 = 16,
  TAKES_HALF = 32,
  TAKES_BFLOAT = 64,
  TAKES_FLOAT = 128,
};

enum {
  /* Tensor cores truncate their fp32 sums, which loses 3e-5 of the power in this many products. */
  FLOAT_RUN = 3072,
  /* int32 holds this many products of -128 - 128i, and a quarter as many of 255 + 255i. */
  INTEGER_RUN = 65535,
};

/* The form in which samples reach a kernel. */
typedef struct {
  const char *name; /* in operands.cuh */
  int bits, coding;
  bool whole;         /* integers, with integer sums */
  int planes;         /* into which a sample is converted; 0 if it is multiplied as it is */
  int products;       /* for 32 bytes of samples, where 8-bit ones take 2 */
  int run_times;      /* that may be summed in registers */
  int scale;          /* of an operand over its sample */
  bool keeps_codes;   /* a sample's bytes are the operand's */
  bool parts_swapped; /* which conjugates the sums */
} operand_form;

/* Finds the narrowest of the `taken` types that holds the samples. */
bool choose_operand(const sample_buffer *samples, unsigned taken, operand_form *operand);

/* Which inputs a tile has, and where it finds their samples: see tile.cuh. */
typedef struct {
  bool repacks;
  sample_arrangement stored; /* the caller's samples, or else the repacked ones */
  bool joins_channels;       /* into one row of ARRANGED_INPUTS */
  int tile_channels, tiles_across;
  int spanned_inputs; /* by the tiles of a slice */
  int last_inputs;    /* in the last column of tiles */
  bool joins_corner;  /* the last diagonal tile is left to the one above it */
  int side_inputs;    /* for which a side of a stage has room */
  int row_inputs;     /* of blocked samples that are swizzled together */
  int least_blocks;   /* a stage has a multiple of these */
} tile_plan;

typedef struct {
  const char *source;
  operand_form operand;
  bool reads_only_blocks;
  bool uses_copy_engine;
  int tile_inputs;
  int most_lone_inputs, most_last_inputs; /* in the only tile; in the last column of several */
  tile_plan tiles;
  int block_times, stage_blocks;
  int box_pieces; /* of a stage, in one copy of the copy engine */
  int threads, shared_bytes;
  kernel_constants constants; /* the variant's own */
} kernel_design;

/* Sets `tiles` and `block_times` from the members before them. */
void plan_tiles(const correlator_problem *problem, kernel_design *design);

/* Of one block of time in a stage, for all its sides. */
int staged_block_bytes(const kernel_design *design);

/* How the work is cut up. */
typedef struct {
  bool reduces;
  int64_t time_blocks;
  int64_t batch_channels; /* channels in one launch, which bounds the scratch memory */
  int64_t splits, run_stages;
  int64_t tile_list_length;
  int64_t first_slice_tiles; /* the start of the list, which covers all of the first slice */
  int count_lanes;           /* threads that share one count */
} work_plan;

void plan_work(const correlator_problem *problem, const ryle_device *device,
               const kernel_design *design, work_plan *work);

/* Writes the tile_list_length entries of the tile list. */
void list_tiles(const tile_plan *plan, tile_entry *tiles);

void define_problem(const correlator_problem *problem, const work_plan *work,
                    kernel_design *design);

/* Makes the copy engine's descriptions of launch->samples. */
ryle_status describe_samples(const correlator_plan *plan, const kernel_design *design,
                             correlate_arguments *launch);

/* The body of each CUDA variant. */
ryle_status cuda_correlator_create(correlator_plan *plan, kernel_design *design);
void cuda_correlator_destroy(correlator_plan *plan);
ryle_status cuda_correlator_run(correlator_plan *plan, ryle_stream stream,
                                const ryle_correlator_args *args);

extern const correlator_variant correlator_mma_sm80;

#endif
