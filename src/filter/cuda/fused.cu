/* The whole filter in one kernel: FIR into shared memory, transform there, finish and store. */
#include "filter/cuda/stream.cuh"

#include "filter/cuda/fused_fir.cuh"
#if TENSOR_CORES
#include "filter/cuda/rows_tensor.cuh"
#else
#include "filter/cuda/rows_fp32.cuh"
#endif

/* One warp runs this. */
extern "C" __global__ void filter_make_table(const fused_arguments arguments) {
  Rows::make_table(arguments.table);
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    filter_fused(const fused_arguments arguments) {
  extern __shared__ uint4 memory[];
  __shared__ RowTerms terms[ROWS];
  const filter_span &span = arguments.span;
  FusedTile tile(arguments);
  if (!tile.has(0)) return;
  Rows rows{decltype(Rows::data)(memory), decltype(Rows::table)(arguments.table)};
  if (DITHER || span.delays) find_row_terms(span, tile, terms);
  filter_tile(arguments, tile, rows);
  rows.transform();
  __syncthreads();
  rows.finish(span, tile, terms);
}
