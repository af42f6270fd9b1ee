/* The searcher's kernels, in the order in which they run. */
#include "searcher/cuda/append.cuh"

#include "searcher/cuda/rows.cuh"

#include "searcher/cuda/sum.cuh"

#include "searcher/cuda/boxcars.cuh"
