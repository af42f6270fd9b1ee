#include "dedisperser/cpu/gather.h"

#include "core/integers.h"
#include "dedisperser/cpu/carryover.h"

enum { PIECE = 512 };

static void widen_bytes(const int8_t *restrict bytes, int64_t count, float *restrict values) {
  for (int64_t i = 0; i < count; i++) values[i] = bytes[i];
}

static void convert(const dedisperser_problem *problem, const converter *how, const void *samples,
                    int64_t start, int64_t time, int64_t count, float *values) {
  const sample_buffer *buffer = &problem->samples;
  if (is_plain(buffer, RYLE_CI8) && constant_stride(buffer, RYLE_TIME) == 2) {
    widen_bytes((const int8_t *)samples + start + 2 * time, 2 * count, values);
    return;
  }
  int64_t offsets[PIECE];
  float pairs[PIECE][2];
  for (int64_t done = 0; done < count; done += PIECE) {
    int64_t piece = min64(PIECE, count - done);
    find_offsets(buffer, RYLE_TIME, time + done, piece, offsets);
    how->convert(how, samples, start, offsets, piece,
                 (char *)(problem->real ? pairs[0] : values + 2 * done));
    for (int64_t n = 0; problem->real && n < piece; n++) values[done + n] = pairs[n][0];
  }
}

void gather_segment(const dedisperser_problem *problem, const converter *how,
                    const dedisperser_span *span, int64_t series, int64_t start, float *values) {
  int64_t parts = problem->samples.format.parts, length = problem->length;
  size_t bytes = (size_t)parts * sizeof *values;
  int64_t first = min64(max64(-start, 0), length);
  int64_t end = max64(min64(span->times - start, length), first);
  for (int64_t n = 0; n < first; n++) {
    const float *slot = history_slot(problem, span, series, start + n);
    for (int64_t part = 0; part < parts; part++)
      values[n * parts + part] = holds_lost(slot) ? 0 : slot[part];
  }
  memset(values + end * parts, 0, (size_t)(length - end) * bytes);
  if (first == end) return;
  int64_t time = span->first_time + start;
  convert(problem, how, span->samples, series_start(problem, series), time + first, end - first,
          values + first * parts);
  const uint8_t *flags = series_flags(problem, span, series);
  for (int64_t n = first, next; flags && n < end; n = next) {
    int64_t block = (time + n) / problem->flag_times;
    next = min64((block + 1) * problem->flag_times - time, end);
    if (flags[block]) memset(values + n * parts, 0, (size_t)(next - n) * bytes);
  }
}
