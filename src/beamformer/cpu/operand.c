#include "beamformer/cpu/operand.h"

#include "core/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

enum { MOST_CHUNK_RECEIVERS = 32 * CHUNK_STEPS / WORDS_OF_BITS, ROWS_TOGETHER = 4 };
enum { PREFETCH_ROWS = 6 };

static rounding float_rounding(float most, int least_exponent, int fraction_bits) {
  int dropped = 23 - fraction_bits;
  return (rounding){.least = -most,
                    .most = most,
                    .nan = NAN,
                    .even_below = ldexpf(1, least_exponent),
                    .rounder = ldexpf(1.5f, least_exponent + dropped),
                    .dropped_bits = dropped};
}

static rounding rounding_to(ryle_type precision) {
  switch (precision) {
  case RYLE_CI8: return (rounding){-128, 127, 0, INFINITY, 0x1.8p23f, 1};
  case RYLE_CE4M3: return float_rounding(448, -6, 3);
  case RYLE_CE5M2: return float_rounding(57344, -14, 2);
  case RYLE_CBF16: return float_rounding(0x1.fep127f, -126, 7);
  default: return float_rounding(65504, -14, 10);
  }
}

static bool can_widen(const sample_buffer *buffer) {
  return is_plain(buffer, RYLE_CI8) || is_plain(buffer, RYLE_CF16) ||
         is_plain(buffer, RYLE_CBF16) || is_plain(buffer, RYLE_CF32);
}

ryle_status operand_reader_create(const sample_buffer *buffer, const beam_loops *loops,
                                  word_kind kind, ryle_type precision, operand_reader *reader) {
  const sample_format *format = &buffer->format;
  int64_t receivers = buffer->shape.receivers, times = buffer->shape.times;
  bool bytes = format->integer && format->bits <= 8;
  bool holds_bytes = precision == RYLE_CI8 || ryle_type_bits(precision) == 16;
  *reader = (operand_reader){
      .buffer = buffer,
      .loops = loops,
      .kind = kind,
      .rounds = precision != RYLE_CF32 && precision != RYLE_CI1 && precision != format->type &&
                !(bytes && holds_bytes),
      .rounding = rounding_to(precision),
      .time_is_fast = times > 1 && (receivers == 1 || axis_offset(buffer, RYLE_TIME, 1) <
                                                          axis_offset(buffer, RYLE_RECEIVER, 1)),
      .runs[RYLE_RECEIVER] = can_widen(buffer) && has_runs(buffer, RYLE_RECEIVER, RUN_SAMPLES),
      .runs[RYLE_TIME] = can_widen(buffer) && has_runs(buffer, RYLE_TIME, RUN_SAMPLES),
      .has_rows_of_bits = kind == WORDS_OF_BITS && is_plain(buffer, RYLE_CI1) &&
                          has_runs(buffer, RYLE_RECEIVER, MOST_CHUNK_RECEIVERS),
      .receiver_offsets = malloc((size_t)receivers * sizeof(int64_t)),
  };
  if (!reader->receiver_offsets) return OUT_OF_MEMORY();
  find_offsets(buffer, RYLE_RECEIVER, 0, receivers, reader->receiver_offsets);
  return converter_create(buffer, !(bytes && kind == WORDS_OF_INT8), &reader->converter);
}

void operand_reader_destroy(operand_reader *reader) {
  converter_destroy(&reader->converter);
  free(reader->receiver_offsets);
}

/* Writes `count` samples along an axis as the converter's pairs, rounded. */
static void read_line(const operand_reader *reader, ryle_axis axis, const uint8_t *codes,
                      int64_t start, const int64_t *offsets, int64_t count, void *to) {
  const converter *how = &reader->converter;
  const sample_format *format = &reader->buffer->format;
  int64_t runs = reader->runs[axis] ? count / RUN_SAMPLES : 0, done = runs * RUN_SAMPLES;
  if (runs && how->to_floats)
    reader->loops->widen(format->type, codes + start * format->bits / 8, offsets, runs, to);
  else
    for (int64_t i = 0; i < done; i += RUN_SAMPLES)
      memcpy((char *)to + 2 * i, codes + start + offsets[i], 2L * RUN_SAMPLES);
  if (done < count)
    how->convert(how, codes, start, offsets + done, count - done,
                 (char *)to + done * (how->to_floats ? 8 : 2));
  if (reader->rounds) reader->loops->round(&reader->rounding, to, 2 * count);
}

void read_row(const operand_reader *reader, const operand_chunk *chunk, int64_t offset,
              word32 *row) {
  const int64_t *offsets = reader->receiver_offsets + chunk->first_receiver;
  int64_t start = chunk->start + offset, count = chunk->receivers;
  word_kind kind = reader->kind;
  int64_t steps = row_steps(kind, count);
  if (reader->has_rows_of_bits && (start + offsets[0]) % 8 == 0) {
    memcpy(row, (const char *)chunk->codes + (start + offsets[0]) / 8, (size_t)divide_up(count, 4));
  } else if (kind == WORDS_OF_FLOATS || !reader->converter.to_floats) {
    read_line(reader, RYLE_RECEIVER, chunk->codes, start, offsets, count, row);
  } else {
    float values[2 * MOST_CHUNK_RECEIVERS];
    int64_t padded = steps * 64 / kind;
    read_line(reader, RYLE_RECEIVER, chunk->codes, start, offsets, count, values);
    memset(values + 2 * count, 0, (size_t)(padded - 2 * count) * sizeof *values);
    reader->loops->narrow(kind, values, padded, row);
  }
  row[steps - 1] &= ~0u >> (32 * steps - count * kind);
}

static void transpose_rows(word32 rows[ROWS_TOGETHER][CHUNK_STEPS], int64_t steps, int64_t time,
                           panel_step *panel) {
  for (int64_t step = 0; step < steps; step += 4) {
#ifdef __SSE2__
    __m128 x[ROWS_TOGETHER];
    UNROLLED for (int i = 0; i < 4; i++) x[i] = _mm_loadu_ps((const float *)&rows[i][step]);
    _MM_TRANSPOSE4_PS(x[0], x[1], x[2], x[3]);
    UNROLLED for (int i = 0; i < 4; i++) _mm_storeu_ps((float *)&panel[step + i][time], x[i]);
#else
    UNROLLED for (int i = 0; i < 16; i++) {
      panel[step + i / 4][time + i % 4] = rows[i % 4][step + i / 4];
    }
#endif
  }
}

/* A chunk's rows are too short a run for the processor to prefetch, so it is told to. */
static void prefetch_row(const operand_reader *reader, const operand_chunk *chunk, int64_t offset) {
  const int64_t *offsets = reader->receiver_offsets + chunk->first_receiver;
  int64_t bytes = reader->buffer->format.bits / 8, line_samples = 32 >> bytes / 2;
  const char *row = (const char *)chunk->codes + (chunk->start + offset) * bytes;
  for (int64_t r = 0; r < chunk->receivers; r += line_samples)
    __builtin_prefetch(row + offsets[r] * bytes, 0, 2);
}

void read_panel(const operand_reader *reader, const operand_chunk *chunk, const int64_t *offsets,
                int64_t times, panel_step *panel) {
  if (reader->time_is_fast) {
    float series[2 * BLOCK_TIMES] = {0};
    for (int64_t r = 0; r < chunk->receivers; r++) {
      int64_t start = chunk->start + reader->receiver_offsets[chunk->first_receiver + r];
      read_line(reader, RYLE_TIME, chunk->codes, start, offsets, times, series);
      reader->loops->place(reader->kind, series, r, panel);
    }
    return;
  }
  word32 rows[ROWS_TOGETHER][CHUNK_STEPS] = {0};
  for (int64_t time = 0; time < times; time += ROWS_TOGETHER) {
    for (int64_t i = 0; i < min64(ROWS_TOGETHER, times - time); i++) {
      if (reader->runs[RYLE_RECEIVER] && time + i + PREFETCH_ROWS < times)
        prefetch_row(reader, chunk, offsets[time + i + PREFETCH_ROWS]);
      read_row(reader, chunk, offsets[time + i], rows[i]);
    }
    transpose_rows(rows, row_steps(reader->kind, chunk->receivers), time, panel);
  }
}
