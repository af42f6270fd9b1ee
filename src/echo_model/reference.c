/* The echo model's definition. Of the variants' code it shares only the signs that stand for 0. */
#include "core/error.h"
#include "core/format.h"
#include "core/integers.h"
#include "echo_model/problem.h"

#include <string.h>

/* Returns whether the element hears the pixel. */
static bool find_echo(const echo_call *call, int64_t trace, double *time) {
  const double *e = call->positions + 3 * (trace % call->elements);
  const double *wave = call->waves + 4 * (trace / call->elements % call->wave_count);
  int64_t pixel = trace / call->elements / call->wave_count;
  int64_t row = pixel / call->counts[0], plane = row / call->counts[1];
  double x = call->first[0] + call->step[0] * (double)(pixel % call->counts[0]);
  double y = call->first[1] + call->step[1] * (double)(row % call->counts[1]);
  double z = call->first[2] + call->step[2] * (double)plane;
  double across = hypot(x - e[0], y - e[1]), depth = fabs(z - e[2]);
  *time =
      wave[3] + (wave[0] * x + wave[1] * y + wave[2] * z + hypot(across, depth)) * call->slowness;
  return *time >= call->earliest && *time <= call->latest && 2 * call->f_number * across <= depth;
}

static ryle_status run(echo_plan *plan, ryle_stream stream, const echo_call *call) {
  sample_format format;
  TRY(sample_format_from((ryle_format){.type = call->makes_signs ? RYLE_CI1 : RYLE_CF16}, &format));
  if (call->makes_signs) memset(call->matrix, 0, (size_t)divide_up(call->entries, WORD_SIGNS) * 4);
  for (int64_t i = 0; i < call->entries; i++) {
    double time;
    bool heard = find_echo(call, call->first_trace + i / call->frequencies, &time);
    double frequency = call->first_frequency +
                       call->frequency_step * (double)(i % call->frequencies) +
                       call->shifts[i / call->frequencies % (call->wave_count * call->elements)];
    double parts[2] = {cos(2 * M_PI * frequency * time), sin(2 * M_PI * frequency * time)};
    unsigned zero = call->makes_signs ? noise_signs(call->first_trace * call->frequencies + i) : 0;
    for (int part = 0; part < 2; part++)
      store_code(&format, call->matrix, 2 * i + part,
                 heard ? nearest_code(&format, (float)parts[part]) : zero >> part & 1);
  }
  return RYLE_OK;
}

static ryle_status create(echo_plan *plan) { return RYLE_OK; }
static void destroy(echo_plan *plan) {}

const echo_variant echo_model_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU},
    .create = create,
    .destroy = destroy,
    .run = run,
};
