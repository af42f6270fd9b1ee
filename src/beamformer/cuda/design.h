/* How a beamforming problem is put to the GPU. Every CUDA variant starts from this. */
#ifndef RYLE_BEAMFORMER_CUDA_DESIGN_H
#define RYLE_BEAMFORMER_CUDA_DESIGN_H

#include "beamformer/cuda/beamform_abi.h"
#include "beamformer/problem.h"
#include "device/cuda.h"

typedef struct {
  int operands, operand_bits;
  int64_t packed_row_bytes;
  /* The samples as the main kernel reads them: the caller's, or else packed operands. */
  bool repacks, blocked;
  int stored_bits;
  int64_t batch_channels; /* in one launch: all of them, unless it repacks */
  cuda_tensor samples;
  bool receivers_close; /* in the caller's samples, compared with times */
  int sample_chunk_words;
  int columns; /* beams in a tile */
  int stage_bytes;
  int64_t beam_tiles, bands, band_pairs, tiles; /* tiles are those of a batch */
  int64_t summed;                               /* times that the main kernel adds up */
  bool gathers_rows; /* of voltages in shared memory, before it stores them */

  /* Set by the variant. */
  const char *source;
  bool uses_copy_engine;
  int threads, shared_bytes;
  kernel_constants constants;
} beam_design;

/* `most_columns` bounds the beams in a tile, over both polarisations. */
void design_beamformer(const beamformer_problem *problem, int most_columns, beam_design *design);

/* The body of each CUDA variant. */
ryle_status cuda_beamformer_create(beamformer_plan *plan, const beam_design *design);
void cuda_beamformer_destroy(beamformer_plan *plan);
ryle_status cuda_beamformer_set_weights(beamformer_plan *plan, ryle_stream stream,
                                        const void *weights);
ryle_status cuda_beamformer_run(beamformer_plan *plan, ryle_stream stream,
                                const ryle_beamformer_args *args);

#endif
