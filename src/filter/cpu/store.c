/* The transpose into the output's layout. */
#include "core/integers.h"
#include "filter/cpu/tile.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* The rows of so many spectra of each series stay in the first-level cache. */
enum { BLOCK_SPECTRA = 16, PREFETCH_CHANNELS = 4 };

typedef struct {
  uint8_t *output;                /* of the input */
  const int64_t *channel_offsets; /* from the series' first channel on */
  const uint8_t *codes;
} series_target;

/* Moves `bytes` of each code, whose two parts take `spacing`. Both are constants where inlined. */
__attribute__((always_inline)) static inline void
scatter(const cpu_filter *filter, const tile *work, const series_target *targets,
        const int64_t *restrict time_offsets, size_t bytes, int64_t spacing) {
  int64_t kept = filter->problem->bank.kept, pitch = filter->code_pitch;
  for (int64_t first = 0; first < work->spectra; first += BLOCK_SPECTRA) {
    int64_t end = min64(first + BLOCK_SPECTRA, work->spectra);
    for (int64_t index = 0; index < kept; index++)
      for (int64_t i = 0; i < work->series; i++) {
        /* Channels lie too far apart for the processor to guess the next. */
        uint8_t *later = targets[i].output +
                         targets[i].channel_offsets[min64(index + PREFETCH_CHANNELS, kept - 1)];
        __builtin_prefetch(later + time_offsets[first], 1);
        __builtin_prefetch(later + time_offsets[end - 1], 1);
        uint8_t *to = targets[i].output + targets[i].channel_offsets[index];
        const uint8_t *from = targets[i].codes + first * pitch + index * spacing;
        for (int64_t t = first; t < end; t++, from += pitch)
          memcpy(to + time_offsets[t], from, bytes);
      }
  }
}

static void scatter_words(const cpu_filter *filter, const tile *work, const series_target *targets,
                          const int64_t *time_offsets, int64_t bytes, int64_t spacing) {
  switch (bytes) {
  case 1: scatter(filter, work, targets, time_offsets, 1, spacing); break;
  case 2: scatter(filter, work, targets, time_offsets, 2, spacing); break;
  case 4: scatter(filter, work, targets, time_offsets, 4, spacing); break;
  default: scatter(filter, work, targets, time_offsets, 8, spacing);
  }
}

/* The usual large output, blocked cf16, goes round the cache: neighbouring inputs fill whole lines
 * between them, so nothing need be read first. It returns false for a tile that it cannot write. */
static bool stream_rows(const cpu_filter *filter, const tile *work, const series_target *targets,
                        const int64_t *time_offsets) {
#ifdef __SSE2__
  enum { ROW_TIMES = 8, LEAST_BYTES = 8 << 20 };
  const sample_buffer *output = &filter->problem->output;
  if (output->format.type != RYLE_CF16 || output->bytes < LEAST_BYTES || work->series % 2 ||
      work->spectra % ROW_TIMES || (work->span->first_output + work->first_spectrum) % ROW_TIMES ||
      !is_blocked(output))
    return false;
  int64_t pitch = filter->code_pitch / (int64_t)sizeof(int32_t);
  for (int64_t first = 0; first < work->spectra; first += BLOCK_SPECTRA)
    for (int64_t index = 0; index < filter->problem->bank.kept; index++)
      for (int64_t t = first; t < min64(first + BLOCK_SPECTRA, work->spectra); t += ROW_TIMES)
        for (const series_target *target = targets; target < targets + work->series; target++) {
          __m128i *to = (void *)(target->output + target->channel_offsets[index] + time_offsets[t]);
          const int32_t *from = (const int32_t *)target->codes + t * pitch + index;
          for (int half = 0; half < 2; half++, from += 4 * pitch)
            _mm_stream_si128(
                to + half, _mm_setr_epi32(from[0], from[pitch], from[2 * pitch], from[3 * pitch]));
        }
  _mm_sfence();
  return true;
#else
  return false;
#endif
}

void store_tile(const cpu_filter *filter, const tile *work, const workspace *memory) {
  const sample_buffer *output = &filter->problem->output;
  int64_t kept = filter->problem->bank.kept, word = output_bytes(filter, 2);
  int64_t first_time = work->span->first_output + work->first_spectrum;
  int64_t *time_offsets = memory->time_offsets, stride = constant_stride(output, RYLE_TIME);
  for (int64_t t = 0; t < work->spectra; t++)
    time_offsets[t] = output_bytes(filter, stride ? (first_time + t) * stride
                                                  : axis_offset(output, RYLE_TIME, first_time + t));
  series_target targets[MOST_TILE_SERIES];
  for (int64_t i = 0; i < work->series; i++) {
    const series_reader *reader = &work->readers[i];
    targets[i] = (series_target){(uint8_t *)work->span->output +
                                     output_bytes(filter, series_offset(output, 0, reader->input)),
                                 filter->channel_offsets + reader->channel * kept,
                                 tile_codes(filter, memory, i, 0)};
  }

  if (!filter->problem->output_paired) {
    scatter_words(filter, work, targets, time_offsets, word / 2, word);
    for (int64_t i = 0; i < work->series; i++) {
      targets[i].output += output_bytes(filter, output->imag_offset);
      targets[i].codes += word / 2;
    }
    scatter_words(filter, work, targets, time_offsets, word / 2, word);
  } else if (!stream_rows(filter, work, targets, time_offsets)) {
    scatter_words(filter, work, targets, time_offsets, word, word);
  }
}
