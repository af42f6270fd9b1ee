/* Copying samples into a buffer. Whole rows on byte boundaries go straight from the file. */
#include "formats/readers/placement.h"

#include <endian.h>

typedef struct {
  const placement *placement;
  const source *source;
  const uint8_t *from;
  uint8_t *to;
  int64_t to_bit;
} copy;

/* Eight bits or fewer, which lie in at most two bytes. */
static unsigned load_bits(const uint8_t *bytes, int64_t bit, int count, bool high_first) {
  int skipped = (int)(bit & 7);
  unsigned first = bytes[bit >> 3], second = skipped + count > 8 ? bytes[(bit >> 3) + 1] : 0;
  unsigned word = high_first ? (first << 8 | second) >> (16 - skipped - count)
                             : (second << 8 | first) >> skipped;
  return word & ((1u << count) - 1);
}

static void copy_bits(copy *job, int64_t from_bit, int64_t bits) {
  bool high_first =
      job->source->coding.order &
      (stored_bits(job->source) > 8 ? RYLE_MSB_FIRST | RYLE_BIG_ENDIAN : RYLE_MSB_FIRST);
  while (bits) {
    int skipped = (int)(job->to_bit & 7), count = (int)min64(bits, 8 - skipped);
    int shift = high_first ? 8 - skipped - count : skipped;
    uint8_t *byte = &job->to[job->to_bit >> 3];
    unsigned kept = count == 8 ? 0 : *byte & ~(((1u << count) - 1) << shift);
    *byte = (uint8_t)(kept | load_bits(job->from, from_bit, count, high_first) << shift);
    from_bit += count;
    job->to_bit += count;
    bits -= count;
  }
}

static inline float narrowed(const uint8_t *stored, wide_type type, bool big_endian) {
  if (type == WIDE_I24)
    return (float)((int8_t)stored[big_endian ? 0 : 2] * 65536 + stored[1] * 256 +
                   stored[big_endian ? 2 : 0]);
  if (type == WIDE_I32 || type == WIDE_U32) {
    uint32_t code;
    memcpy(&code, stored, sizeof code);
    code = big_endian ? be32toh(code) : le32toh(code);
    return type == WIDE_I32 ? (float)(int32_t)code : (float)(code - 2147483647.5);
  }
  union {
    uint64_t code;
    double value;
  } word;
  memcpy(&word, stored, sizeof word);
  word.code = big_endian ? be64toh(word.code) : le64toh(word.code);
  return type == WIDE_I64 ? (float)(int64_t)word.code : (float)word.value;
}

static void copy_narrowed(copy *job, const uint8_t *from, int64_t values) {
  wide_type type = job->source->wide;
  bool big_endian = job->source->coding.order & RYLE_BIG_ENDIAN;
  int64_t width = stored_bits(job->source) / 8;
  float *to = (float *)job->to + job->to_bit / 32;
  if (type == WIDE_F64 && !big_endian) /* the usual case, in a loop that is vectorised */
    for (int64_t i = 0; i < values; i++) to[i] = narrowed(from + 8 * i, WIDE_F64, false);
  else
    for (int64_t i = 0; i < values; i++) to[i] = narrowed(from + width * i, type, big_endian);
  job->to_bit += 32 * values;
}

static void copy_run(copy *job, int64_t from_bit, int64_t bits) {
  if (job->source->wide) {
    copy_narrowed(job, job->from + from_bit / 8, bits / stored_bits(job->source));
    return;
  }
  int64_t bytes = (from_bit | job->to_bit) & 7 ? 0 : bits / 8;
  memcpy(job->to + job->to_bit / 8, job->from + from_bit / 8, bytes);
  job->to_bit += 8 * bytes;
  if (bits > 8 * bytes) copy_bits(job, from_bit + 8 * bytes, bits - 8 * bytes);
}

/* Copies what is selected of `count` items of `bits` each, whose slowest span is `index`. */
static void copy_selected(copy *job, int index, int64_t from_bit, int64_t count, int64_t bits) {
  if (index >= job->placement->cut_spans) {
    copy_run(job, from_bit, count * bits);
    return;
  }
  const span_of_axis *span = &job->placement->spans[index];
  int64_t stride = bits / span->length;
  for (int64_t i = 0; i < count; i++)
    copy_selected(job, index + 1, from_bit + i * bits + span->first * stride, span->count, stride);
}

static ryle_status copy_row(copy *job, int64_t from_bit, int64_t granules) {
  const placement *plan = job->placement;
  byte_input *input = job->source->input;
  int64_t granule_bits = job->source->granule_bits;
  job->from = plan->scratch;
  while (granules) {
    int64_t count = min64(granules, max64(1, 8 * SCRATCH_BYTES / granule_bits));
    TRY(input_copy(input, from_bit / 8, divide_up(from_bit % 8 + count * granule_bits, 8),
                   plan->scratch));
    copy_selected(job, plan->time_span + 1, from_bit % 8, count, granule_bits);
    from_bit += count * granule_bits;
    granules -= count;
  }
  return RYLE_OK;
}

static int64_t stored_row(const placement *self, int64_t selected_row) {
  int64_t row = 0, stride = 1;
  for (int i = self->time_span - 1; i >= ROW_SPANS; i--) {
    const span_of_axis *span = &self->spans[i];
    row += (span->first + selected_row % span->count) * stride;
    selected_row /= span->count;
    stride *= span->length;
  }
  return row;
}

ryle_status place_samples(const placement *self, const source *from, const piece *samples,
                          int64_t skipped, stretch to, ryle_reader_block *block) {
  int64_t granules = to.times, first_granule = to.lane * self->rows * self->times + to.first_time;
  int64_t row_granules = self->times;
  if (from->granule_times > 1) { /* small frames would feel these divisions */
    granules /= from->granule_times;
    first_granule /= from->granule_times;
    row_granules /= from->granule_times;
    skipped /= from->granule_times;
  }
  int64_t from_bit = samples->first_bit + skipped * from->granule_bits;
  int64_t to_bit = first_granule * self->granule_bits, bits = granules * self->granule_bits;
  copy job = {.placement = self,
              .source = from,
              .from = samples->bytes,
              .to = block->samples,
              .to_bit = to_bit};
  if (samples->bytes) {
    copy_selected(&job, self->time_span + 1, from_bit, granules, from->granule_bits);
    /* The thread's next frame goes here, and the processor is slow to see that. */
    int64_t end =
        min64(job.to_bit / 8 + 1024, (to.lane + 1) * row_granules * self->granule_bits / 8);
    for (int64_t at = job.to_bit / 8; at < end; at += 64) __builtin_prefetch(job.to + at, 1);
    return RYLE_OK;
  }
  if (from->rows_are_shifted) {
    for (int64_t row = 0; row < self->rows; row++)
      TRY(from->format->copy_shifted(from, stored_row(self, row), samples->time + skipped, granules,
                                     job.to +
                                         (to_bit + row * row_granules * self->granule_bits) / 8));
    return RYLE_OK;
  }
  int64_t first_row = stored_row(self, 0);
  if (self->cut_spans == self->time_span && !from->wide &&
      stored_row(self, self->rows - 1) == first_row + self->rows - 1 &&
      !((from_bit | to_bit | bits | (from->rows > 1 ? samples->row_bits : 0)) & 7))
    return input_copy_rows(from->input,
                           (byte_rows){.count = self->rows,
                                       .bytes = bits / 8,
                                       .offset = (from_bit + first_row * samples->row_bits) / 8,
                                       .stride = samples->row_bits / 8,
                                       .target = job.to + to_bit / 8,
                                       .target_stride = row_granules * self->granule_bits / 8});
  for (int64_t row = 0; row < self->rows; row++) {
    job.to_bit = to_bit + row * row_granules * self->granule_bits;
    TRY(copy_row(&job, from_bit + stored_row(self, row) * samples->row_bits, granules));
  }
  return RYLE_OK;
}
