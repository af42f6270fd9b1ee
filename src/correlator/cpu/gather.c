/* Codes of up to 16 bits are looked up in a table, so that every format is about as quick. */
#include "correlator/cpu/gather.h"

#include "core/error.h"
#include "core/integers.h"
#include "correlator/cpu/kernel.h"

#include <stdlib.h>
#include <string.h>

/* These take constants, and each caller gets a loop of its own. */
#define SPECIALISED static inline __attribute__((always_inline))

enum { MOST_TIMES = SERIES_BYTES / 2 };

static size_t value_bytes(bool floats) { return floats ? sizeof(float) : sizeof(int8_t); }

/* Plain ci8, with each TIME_GRAIN times side by side. */
static void copy_grains(const gatherer *how, const uint8_t *samples, int64_t start,
                        const int64_t *offsets, int64_t times, char *to) {
  if (times == TIME_GRAIN)
    memcpy(to, samples + start + offsets[0], 2L * TIME_GRAIN);
  else
    memcpy(to, samples + start + offsets[0], 2 * (size_t)times);
}

/* Plain ci8. */
static void copy_samples(const gatherer *how, const uint8_t *samples, int64_t start,
                         const int64_t *offsets, int64_t times, char *to) {
  for (int64_t t = 0; t < times; t++) memcpy(to + 2 * t, samples + start + offsets[t], 2);
}

/* Complex 4-bit samples that are whole bytes. The table holds both parts. */
static void look_up_bytes(const gatherer *how, const uint8_t *samples, int64_t start,
                          const int64_t *offsets, int64_t times, char *to) {
  const char *table = how->table;
  samples += start / 2;
  if (how->to_floats)
    for (int64_t t = 0; t < times; t++)
      memcpy(to + 8 * t, table + 8L * samples[offsets[t] >> 1], 8);
  else
    for (int64_t t = 0; t < times; t++)
      memcpy(to + 2 * t, table + 2L * samples[offsets[t] >> 1], 2);
}

SPECIALISED void look_up_as(const gatherer *how, const uint8_t *samples, int64_t start,
                            const int64_t *offsets, int64_t times, char *to, int bits,
                            bool floats) {
  const sample_buffer *buffer = &how->problem->samples;
  const char *table = how->table;
  const int64_t starts[2] = {start + buffer->real_offset, start + buffer->imag_offset};
  const size_t size = value_bytes(floats);
  const bool high_first = bits != 16 && buffer->format.high_first; /* the table swaps bytes */
  if (buffer->format.parts == 1) memset(to, 0, 2 * size * (size_t)times);
  for (int part = 0; part < buffer->format.parts; part++)
    for (int64_t t = 0; t < times; t++) {
      unsigned code = load_code(samples, starts[part] + offsets[t], bits, high_first);
      memcpy(to + size * (size_t)(2 * t + part), bits == 32 ? (char *)&code : table + size * code,
             size);
    }
}

static void look_up_values(const gatherer *how, const uint8_t *samples, int64_t start,
                           const int64_t *offsets, int64_t times, char *to) {
  int bits = how->problem->samples.format.bits;
  if (!how->to_floats && bits == 8)
    look_up_as(how, samples, start, offsets, times, to, 8, false);
  else if (!how->to_floats)
    look_up_as(how, samples, start, offsets, times, to, bits & 7, false);
  else if (bits == 8)
    look_up_as(how, samples, start, offsets, times, to, 8, true);
  else if (bits == 16)
    look_up_as(how, samples, start, offsets, times, to, 16, true);
  else if (bits == 32)
    look_up_as(how, samples, start, offsets, times, to, 32, true);
  else if (bits < 8)
    look_up_as(how, samples, start, offsets, times, to, bits & 7, true);
  else
    look_up_as(how, samples, start, offsets, times, to, bits, true);
}

static float table_entry(const gatherer *how, unsigned index) {
  const sample_buffer *buffer = &how->problem->samples;
  const sample_format *format = &buffer->format;
  if (how->convert == look_up_bytes)
    return load_value(format, &(uint8_t){(uint8_t)(index / 2)},
                      index % 2 ? buffer->imag_offset : buffer->real_offset);
  bool swapped = format->bits == 16 && format->high_first;
  return code_value(swapped ? __builtin_bswap16((uint16_t)index) : index, format->bits,
                    format->coding);
}

static ryle_status make_table(gatherer *how, unsigned entries) {
  how->table = malloc(entries * value_bytes(how->to_floats));
  if (!how->table) return OUT_OF_MEMORY();
  for (unsigned i = 0; i < entries; i++)
    if (how->to_floats)
      ((float *)how->table)[i] = table_entry(how, i);
    else
      ((int8_t *)how->table)[i] = (int8_t)table_entry(how, i);
  return RYLE_OK;
}

/* Whether the parts of every sample are adjacent, from an even position. */
static bool has_aligned_pairs(const sample_buffer *buffer) {
  for (int i = 0; i < buffer->layout.rank; i++) {
    const ryle_dimension *dimension = &buffer->layout.dimensions[i];
    if (dimension->axis != RYLE_PART && dimension->length > 1 && dimension->stride % 2)
      return false;
  }
  return buffer->real_offset + buffer->imag_offset == 1;
}

static bool has_whole_grains(const sample_buffer *buffer) {
  for (int i = buffer->layout.rank - 1; i >= 0; i--) {
    const ryle_dimension *dimension = &buffer->layout.dimensions[i];
    if (dimension->axis == RYLE_TIME)
      return dimension->stride == 2 &&
             (dimension->length % TIME_GRAIN == 0 || dimension->length >= buffer->shape.times);
  }
  return false;
}

ryle_status gatherer_create(const correlator_problem *problem, bool to_floats, gatherer *how) {
  const sample_buffer *buffer = &problem->samples;
  const sample_format *format = &buffer->format;
  *how = (gatherer){.problem = problem, .to_floats = to_floats, .convert = look_up_values};
  how->time_is_fast = axis_offset(buffer, RYLE_TIME, min64(problem->times - 1, 4L * TIME_GRAIN)) <
                      axis_offset(buffer, RYLE_RECEIVER, 1);
  if (!to_floats && format->type == RYLE_CI8 && format->coding == CODING_TWOS_COMPLEMENT &&
      buffer->imag_offset == 1) {
    how->convert = has_whole_grains(buffer) ? copy_grains : copy_samples;
    return RYLE_OK;
  }
  if (format->bits == 4 && has_aligned_pairs(buffer)) {
    how->convert = look_up_bytes;
    return make_table(how, 2 * 256);
  }
  return format->bits == 32 ? RYLE_OK : make_table(how, 1u << format->bits);
}

void gatherer_destroy(gatherer *how) { free(how->table); }

/* The layout's own function divides, so it is asked only where the fastest dimension wraps. */
static void find_time_offsets(const sample_buffer *buffer, int64_t first, int64_t times,
                              int64_t *offsets) {
  ryle_dimension fastest = {.length = 1};
  for (int i = 0; i < buffer->layout.rank; i++)
    if (buffer->layout.dimensions[i].axis == RYLE_TIME) fastest = buffer->layout.dimensions[i];
  for (int64_t t = 0; t < times;) {
    int64_t end = min64(times, t + fastest.length - (first + t) % fastest.length);
    for (int64_t offset = axis_offset(buffer, RYLE_TIME, first + t); t < end; t++) {
      offsets[t] = offset;
      offset += fastest.stride;
    }
  }
}

static void clear_flagged(const uint8_t *flags, int64_t flag_times, int64_t first_time,
                          int64_t times, int64_t sample_bytes, char *series) {
  int64_t first = first_time / flag_times, end = divide_up(first_time + times, flag_times);
  uint8_t any = 0;
  for (int64_t block = first; block < end; block++) any |= flags[block];
  for (int64_t block = first; any && block < end; block++) {
    if (!flags[block]) continue;
    int64_t from = max64(block * flag_times - first_time, 0);
    while (block + 1 < end && flags[block + 1]) block++;
    int64_t to = min64((block + 1) * flag_times - first_time, times);
    memset(series + from * sample_bytes, 0, (size_t)((to - from) * sample_bytes));
  }
}

void gather(const gatherer *how, const ryle_correlator_args *args, input_run inputs,
            int64_t first_time, int64_t times, char *series) {
  const correlator_problem *problem = how->problem;
  int64_t sample_bytes = 2 * (int64_t)value_bytes(how->to_floats);
  int64_t starts[MOST_RUN_INPUTS], offsets[MOST_TIMES];
  for (int64_t i = 0; i < inputs.count; i++)
    starts[i] = series_offset(&problem->samples, inputs.channel, inputs.first + i * inputs.step);
  find_time_offsets(&problem->samples, first_time, times, offsets);

  /* Follow the samples' order in memory: a grain of each input in turn, or each input whole. */
  int64_t together = how->time_is_fast ? 1 : inputs.count;
  for (int64_t first = 0; first < inputs.count; first += together)
    for (int64_t t = 0, grain; t < times; t += grain) {
      grain = min64(TIME_GRAIN - (first_time + t) % TIME_GRAIN, times - t);
      for (int64_t i = first; i < first + together; i++)
        how->convert(how, args->samples, starts[i], offsets + t, grain,
                     series + i * SERIES_BYTES + t * sample_bytes);
    }

  for (int64_t i = 0; i < inputs.count; i++, series += SERIES_BYTES) {
    memset(series + times * sample_bytes, 0,
           (size_t)((round_up(times, TIME_GRAIN) - times) * sample_bytes));
    if (args->flags)
      clear_flagged(flag_row(problem, args->flags, inputs, i), problem->flag_times, first_time,
                    times, sample_bytes, series);
  }
}
