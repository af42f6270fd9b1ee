/* The kernels for what is carried from call to call. Each variant's source includes them, so that
 * one compilation serves; module.c launches them. */
#pragma once

#include "dedisperser/cuda/carryover_abi.h"
#include "dedisperser/cuda/segment.cuh"

__device__ inline long long carryover_thread() {
  return (long long)blockIdx.x * CARRYOVER_THREADS + threadIdx.x;
}

/* Whether a run of samples lies in the caller's buffer, with no flag set. */
__device__ inline bool is_clean(const series_reader &reader, long long first, int count) {
  if (first < 0 || first + count > reader.span.times) return false;
  const unsigned char *flags = reader.flags();
  first += reader.span.first_time;
  for (long long block = first / FLAG_TIMES; flags && block * FLAG_TIMES < first + count; block++)
    if (flags[block]) return false;
  return true;
}

/* A thread has a run of one granule, in both polarisations. */
extern "C" __global__ void dedisperser_find_lost(const flag_search search) {
  constexpr int RUNS = (OUTPUT_WINDOW + SEARCH_RUN - 1) / SEARCH_RUN;
  long long slot = carryover_thread() / RUNS, row = slot / search.granules;
  if (row >= INPUT_CHANNELS * RECEIVERS) return;
  int offset = (int)(carryover_thread() % RUNS) * SEARCH_RUN;
  int count = min((int)SEARCH_RUN, OUTPUT_WINDOW - offset), first = OUTPUT_WINDOW, last = -1;
  long long start =
      search.span.start + FIRST_WINDOW + slot % search.granules * OUTPUT_WINDOW + offset;
  for (int pol = 0; pol < POLS; pol++) {
    series_reader reader(search.span, (int)row * POLS + pol);
    if (is_clean(reader, start, count)) continue;
    for (int n = 0; n < count; n++)
      if (reader.is_lost(start + n)) first = min(first, offset + n), last = max(last, offset + n);
  }
  if (last < 0) return;
  atomicMax(&search.bounds[2 * slot], (unsigned)(last + 1));
  atomicMax(&search.bounds[2 * slot + 1], (unsigned)(OUTPUT_WINDOW - first));
}

/* A thread has one flag. */
extern "C" __global__ void dedisperser_write_flags(const flag_search search) {
  long long count = search.span.segments * SEGMENT_OUTPUTS;
  long long row = carryover_thread() / count, time = carryover_thread() % count;
  if (row >= DMS * RECEIVERS * OUTPUT_CHANNELS) return;
  long long searched =
      row % OUTPUT_CHANNELS / CHANNELS * RECEIVERS + row / OUTPUT_CHANNELS % RECEIVERS;
  long long start = time * INTEGRATION * DECIMATION;
  const unsigned *bounds = search.bounds + 2 * (searched * search.granules + start / OUTPUT_WINDOW);
  unsigned offset = (unsigned)(start % OUTPUT_WINDOW);
  search.span.output_flags[row * search.span.output_stride + time] =
      bounds[0] > offset || bounds[3] > OUTPUT_WINDOW - offset;
}

__device__ inline void copy_item(void *to, long long to_index, const void *from,
                                 long long from_index, long long bytes) {
  if (bytes == 1)
    ((unsigned char *)to)[to_index] = ((const unsigned char *)from)[from_index];
  else
    ((output_type *)to)[to_index] = ((const output_type *)from)[from_index];
}

/* `item` counts from the first fresh one. */
__device__ inline long long ring_index(const delay_line &line, long long row, long long item) {
  long long made = (*line.position + line.start) / ((long long)INTEGRATION * DECIMATION);
  return row * LONGEST_HOLD + (made + item) % LONGEST_HOLD;
}

/* In these two, a thread has one item. */
extern "C" __global__ void dedisperser_release(const delay_line line) {
  long long given = line.count - line.skipped;
  long long row = carryover_thread() / given, time = carryover_thread() % given;
  if (row >= DMS * line.dm_rows) return;
  long long hold =
      line.holds[(int)row / (int)line.dm_rows * OUTPUT_CHANNELS + row % OUTPUT_CHANNELS];
  long long item = line.skipped + time - hold;
  copy_item(line.to, row * line.to_stride + time, item < 0 ? line.ring : line.fresh,
            item < 0 ? ring_index(line, row, item) : row * line.fresh_stride + item,
            line.item_bytes);
}

extern "C" __global__ void dedisperser_hold(const delay_line line) {
  long long saved = line.count < LONGEST_HOLD ? line.count : LONGEST_HOLD;
  long long row = carryover_thread() / saved,
            item = line.count - saved + carryover_thread() % saved;
  if (row >= DMS * line.dm_rows) return;
  copy_item(line.ring, ring_index(line, row, item), line.fresh, row * line.fresh_stride + item,
            line.item_bytes);
}

/* A thread has one of the samples that the next segment needs. */
extern "C" __global__ void dedisperser_save_history(const dedisperser_span span) {
  long long next = span.start + span.segments * SEGMENT_STEP, first = next > 0 ? next : 0;
  long long series = carryover_thread() / (span.times - first);
  long long relative = first + carryover_thread() % (span.times - first);
  if (series >= SERIES) return;
  series_reader reader(span, (int)series);
  float2 x = reader.load(relative);
  if (reader.is_lost(relative))
    x.x = __uint_as_float(DEDISPERSER_LOST);
  else if (__float_as_uint(x.x) == DEDISPERSER_LOST)
    x.x = __uint_as_float(DEDISPERSER_LOST >> 1); /* another NaN */
  if (REAL_INPUT)
    *reader.history_slot(relative) = x.x;
  else
    *(float2 *)reader.history_slot(relative) = x;
}

extern "C" __global__ void dedisperser_move_position(const dedisperser_span span) {
  *span.position += span.times;
}
