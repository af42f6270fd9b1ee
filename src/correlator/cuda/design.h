/* What sets one CUDA variant apart, and the plan that all of them make from it. */
#ifndef RYLE_CORRELATOR_CUDA_DESIGN_H
#define RYLE_CORRELATOR_CUDA_DESIGN_H

#include "correlator/cuda/correlate_abi.h"
#include "correlator/problem.h"
#include "device/cuda.h"

/* Operand types that a tensor-core kernel multiplies. */
enum { TAKES_INT4 = 1, TAKES_INT8 = 2, TAKES_FLOAT8 = 4, TAKES_HALF = 8 };

/* The form in which samples reach a kernel. */
typedef struct {
  int bits, coding;
  bool whole;         /* integers, with integer sums */
  int scale;          /* of an operand over its sample */
  bool keeps_codes;   /* a sample's bytes are the operand's */
  bool parts_swapped; /* which conjugates the sums */
} operand_form;

/* Finds the narrowest of the `taken` types that holds the samples. */
bool choose_operand(const sample_buffer *samples, unsigned taken, operand_form *operand);

typedef struct {
  const char *source;
  operand_form operand;
  bool reads_any_samples; /* and flags; otherwise only blocked operands */
  bool uses_copy_engine;
  int tile_inputs, block_times, stage_blocks;
  int threads, shared_bytes;
  kernel_constants constants; /* the variant's own */
} kernel_design;

/* How the work is cut up. */
typedef struct {
  bool reads_in_place;   /* calls without flags need no repacking */
  bool repacks, reduces; /* some call does */
  int64_t padded_inputs, time_blocks;
  int row_inputs; /* that are swizzled together, and that the copy engine moves as one row */
  int64_t batch_channels; /* channels in one launch, which bounds the scratch memory */
  int64_t splits, run_stages;
  int64_t tiles_across, tile_list_length;
  int64_t first_slice_tiles; /* the start of the list, which covers all of the first slice */
} work_plan;

void plan_work(const correlator_problem *problem, const ryle_device *device,
               const kernel_design *design, work_plan *work);

/* Writes the tile_list_length entries of the tile list. */
void list_tiles(const correlator_problem *problem, const work_plan *work, tile_entry *tiles);

void define_problem(const correlator_problem *problem, const work_plan *work,
                    kernel_design *design);

/* The body of each CUDA variant. */
ryle_status cuda_correlator_create(correlator_plan *plan, kernel_design *design);
void cuda_correlator_destroy(correlator_plan *plan);
ryle_status cuda_correlator_run(correlator_plan *plan, ryle_stream stream,
                                const ryle_correlator_args *args);

#endif
