/* One thread block's share of a span: TILE_SPECTRA spectra of TILE_SERIES series. Each spectrum is
 * a row in shared memory. Tiles are aligned in the output's time, so the first and the last may
 * reach outside the span. */
#pragma once
#include "filter/cuda/fused_abi.h"

constexpr int ROWS = TILE_SERIES * TILE_SPECTRA;

struct FusedTile {
  int first_series;   /* numbered with the input fastest, as the output has them */
  int first_spectrum; /* in the span */

  __device__ FusedTile(const fused_arguments &arguments) {
    constexpr unsigned ALL = (SERIES + TILE_SERIES - 1) / TILE_SERIES;
    constexpr unsigned WANTED = (NEIGHBOUR_SERIES + TILE_SERIES - 1) / TILE_SERIES;
    constexpr unsigned NEIGHBOURS = WANTED < ALL ? WANTED : ALL;
    first_series = ((blockIdx.z * gridDim.y + blockIdx.y) * NEIGHBOURS + blockIdx.x % NEIGHBOURS) *
                   TILE_SERIES;
    first_spectrum = int(blockIdx.x / NEIGHBOURS) * TILE_SPECTRA -
                     int(unsigned(arguments.span.first_output) % TILE_SPECTRA);
  }

  __device__ bool has(int series) const { return first_series + series < SERIES; }
  __device__ int input(int series) const { return unsigned(first_series + series) % INPUTS; }
  __device__ int channel(int series) const {
    return INPUT_CHANNELS == 1 ? 0 : unsigned(first_series + series) / INPUTS;
  }
};
