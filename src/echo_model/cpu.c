/* The echo model on all cores. An fp16 phasor has so few values that a table holds them. */
#include "core/error.h"
#include "core/format.h"
#include "core/integers.h"
#include "echo_model/problem.h"

#include <stdlib.h>
#include <string.h>

/* 32 KiB. A phase is off by at most 3.9e-4 radians. */
enum { TABLE_BITS = 13 };

static ryle_status create(echo_plan *plan) {
  sample_format half;
  TRY(sample_format_from((ryle_format){.type = RYLE_CF16}, &half));
  uint32_t *table = plan->state = malloc(sizeof *table << TABLE_BITS);
  if (!table) return OUT_OF_MEMORY();
  for (int i = 0; i < 1 << TABLE_BITS; i++) {
    double angle = 2 * M_PI * (i + 0.5) / (1 << TABLE_BITS);
    table[i] = nearest_code(&half, (float)cos(angle)) | nearest_code(&half, (float)sin(angle))
                                                            << 16;
  }
  return RYLE_OK;
}

static void destroy(echo_plan *plan) { free(plan->state); }

static void fill_halves(const uint32_t *table, trace_phases trace, int count, uint32_t *words) {
  if (!trace.heard) {
    memset(words, 0, (size_t)count * sizeof *words);
    return;
  }
#pragma GCC unroll 4
  for (int i = 0; i < count; i++, trace.phase += trace.step)
    words[i] = table[trace.phase >> (32 - TABLE_BITS)];
}

/* A byte for each entry, in loops that the compiler vectorises. */
static void fill_signs(trace_phases trace, int64_t entry, int count, uint8_t *codes) {
  if (trace.heard)
    for (int i = 0; i < count; i++, trace.phase += trace.step)
      codes[i] = (uint8_t)phase_signs(trace.phase);
  else
    for (int i = 0; i < count; i++) codes[i] = (uint8_t)noise_signs(entry + i);
}

static void pack_signs(uint8_t *codes, int count, uint8_t *bytes) {
  int padded = (int)round_up(count, WORD_SIGNS);
  memset(codes + count, 0, (size_t)(padded - count));
  for (int i = 0; i < padded / 4; i++, codes += 4)
    bytes[i] = (uint8_t)(codes[0] | codes[1] << 2 | codes[2] << 4 | codes[3] << 6);
}

static void make_chunk(const uint32_t *table, const echo_call *call, int64_t first) {
  uint8_t codes[CHUNK_ENTRIES];
  int entries = (int)min64(call->entries - first, CHUNK_ENTRIES);
  int traces = call->wave_count * call->elements, skipped = (int)(first % call->frequencies);
  int64_t first_trace = call->first_trace + first / call->frequencies;
  int pixel = (int)(first_trace / traces), index = (int)(first_trace % traces);
  for (int done = 0; done < entries; skipped = 0) {
    trace_phases trace = phases_of(call, pixel, index);
    trace.phase += (unsigned)skipped * trace.step;
    int count = (int)min64(call->frequencies - skipped, entries - done);
    if (call->makes_signs)
      fill_signs(trace, call->first_trace * call->frequencies + first + done, count, codes + done);
    else
      fill_halves(table, trace, count, (uint32_t *)call->matrix + first + done);
    done += count;
    if (++index == traces) index = 0, pixel++;
  }
  if (call->makes_signs) pack_signs(codes, entries, (uint8_t *)call->matrix + first / 4);
}

static ryle_status run(echo_plan *plan, ryle_stream stream, const echo_call *call) {
#pragma omp parallel for schedule(dynamic, 16)
  for (int64_t first = 0; first < call->entries; first += CHUNK_ENTRIES)
    make_chunk(plan->state, call, first);
  return RYLE_OK;
}

const echo_variant echo_model_cpu = {
    .traits = {.name = "cpu", .kind = RYLE_CPU},
    .create = create,
    .destroy = destroy,
    .run = run,
};
