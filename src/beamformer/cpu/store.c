#include "beamformer/cpu/store.h"

#include <string.h>

enum { PREFETCH_BEAMS = 4, CACHE_LINE_BYTES = 64 };

static inline __attribute__((always_inline)) void scatter(const char *values, int64_t bytes,
                                                          const int64_t *offsets, int64_t times,
                                                          int64_t imag_offset, char *to) {
  for (int64_t t = 0; t < times; t++, values += 2 * bytes) {
    memcpy(to + offsets[t] * bytes, values, (size_t)bytes);
    memcpy(to + (offsets[t] + imag_offset) * bytes, values + bytes, (size_t)bytes);
  }
}

/* Each beam's times are too short a run for the processor to prefetch, so it is told to. */
static void prefetch_row(const char *row, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += CACHE_LINE_BYTES) __builtin_prefetch(row + i, 1, 2);
}

void store_voltages(const beamformer_problem *problem, const beam_loops *loops,
                    const time_block *block, const beam_group *group, void *output,
                    int64_t *clipped) {
  const sample_buffer *voltages = &problem->voltages;
  ryle_type type = problem->output_type;
  int64_t bytes = voltages->format.bits / 8, times = block->times;
  bool in_a_row = voltages->imag_offset == 1 && has_runs(voltages, RYLE_TIME, BLOCK_TIMES);
  int64_t offsets[BLOCK_TIMES], beam_offsets[MOST_GROUP_BEAMS];
  find_offsets(voltages, RYLE_TIME, block->first_time, times, offsets);
  find_offsets(voltages, RYLE_RECEIVER, group->first, group->count, beam_offsets);
  const int64_t starts[2] = {series_offset(voltages, block->channel, 0),
                             series_offset(voltages, block->channel, problem->polarizations - 1)};
  for (int64_t i = 0; i < group->count; i++)
    for (int64_t pol = 0; pol < problem->polarizations; pol++) {
      beam_sums *sums = group->sums + pol * group->pol_stride + i;
      char *first_beam = (char *)output + bytes * starts[pol > 0],
           *to = first_beam + bytes * beam_offsets[i];
      if (in_a_row && i + PREFETCH_BEAMS < group->count)
        prefetch_row(first_beam + bytes * (beam_offsets[i + PREFETCH_BEAMS] + offsets[0]),
                     2 * bytes * times);
      word32 values[2 * BLOCK_TIMES];
      if (type != RYLE_CI32) loops->scale(sums, has_exact_sums(problem), problem->scale);
      int clips =
          loops->encode(type, sums, times, in_a_row ? to + bytes * offsets[0] : (char *)values);
      if (clips) __atomic_fetch_add(&clipped[group->first + i], clips, __ATOMIC_RELAXED);
      if (in_a_row) continue;
      if (bytes == 1) scatter((char *)values, 1, offsets, times, voltages->imag_offset, to);
      if (bytes == 2) scatter((char *)values, 2, offsets, times, voltages->imag_offset, to);
      if (bytes == 4) scatter((char *)values, 4, offsets, times, voltages->imag_offset, to);
    }
}

void store_stokes(const beamformer_problem *problem, const time_block *block,
                  const stokes_block *stokes, float *sums, float *carried) {
  int64_t length = problem->integration, first_sum = block->first_time / length;
  for (int64_t p = 0; p < problem->parameters; p++) {
    const float *values = stokes->parameters[p];
    float *to = sums + p * problem->sums + first_sum;
    if (length == 1) {
      memcpy(to, values, (size_t)block->times * sizeof *to);
      continue;
    }
    /* Times count from the block's first, so an earlier start is negative. */
    for (int64_t start = first_sum * length - block->first_time; start < block->times;
         start += length, to++) {
      int64_t from = max64(start, 0), end = min64(start + length, block->times);
      float total = 0;
#pragma omp simd reduction(+ : total)
      for (int64_t t = from; t < end; t++) total += values[t];
      if (start >= 0)
        *to = total;
      else
        *(block->first_time + start < block->slice_start ? &carried[p] : to) += total;
    }
  }
}
