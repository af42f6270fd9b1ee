/* The flagger's definition. Of a block's M valid samples, with S1 the sum of |x|^2 and S2 that of
 * |x|^4, the spectral kurtosis is (M + 1) / (M - 1) (M S2 / S1^2 - 1): see judge_block. */
#include "core/integers.h"
#include "flagger/problem.h"

static void flag_block(const flagger_problem *problem, const flagger_call *call, int64_t channel,
                       int64_t input, int64_t first) {
  const sample_buffer *buffer = &problem->samples;
  const uint8_t *lost = incoming_flags(problem, call, channel, input);
  int64_t end = min64(first + problem->block_times, call->end_time);
  int count = 0;
  double sums[2] = {0};
  int64_t step = problem->sample_times, series = series_offset(buffer, channel, input);
  for (int64_t time = first; time + step <= end; time += step) {
    if (marks_any(lost, problem->flag_times, time, time + step)) continue;
    int64_t offset = series + axis_offset(buffer, RYLE_TIME, time);
    int64_t second = step == 2 ? series + axis_offset(buffer, RYLE_TIME, time + 1)
                               : offset + buffer->imag_offset;
    double real = load_value(&buffer->format, call->samples, offset + buffer->real_offset);
    double imag = load_value(&buffer->format, call->samples, second);
    double power = real * real + imag * imag;
    sums[0] += power;
    sums[1] += power * power;
    count++;
  }
  int64_t place = (channel * problem->inputs + input) * call->blocks +
                  (first - call->first_time) / problem->block_times;
  block_verdict verdict = judge_block(call, place, count, sums[0], sums[1]);
  if (call->findings) call->findings[place] = verdict.finding;
  call->counters[BLOCK_TESTED] += (unsigned)verdict.tested;
  call->counters[BLOCK_FAILED] += (unsigned)verdict.failed;

  uint8_t *row =
      call->output_flags + (channel * problem->inputs + input) * problem->output_flag_blocks;
  for (int64_t time = first; time < end; time++) {
    uint8_t *flag = &row[time / problem->output_flag_times];
    if (time % problem->output_flag_times == 0) *flag = (uint8_t)verdict.failed;
    if (lost && lost[time / problem->flag_times]) *flag = 1;
  }
}

static ryle_status run(flagger_plan *plan, ryle_stream stream, const flagger_call *call) {
  const flagger_problem *problem = &plan->problem;
  for (int64_t channel = 0; channel < problem->channels; channel++)
    for (int64_t input = 0; input < problem->inputs; input++)
      for (int64_t first = call->first_time; first < call->end_time; first += problem->block_times)
        flag_block(problem, call, channel, input, first);
  return RYLE_OK;
}

const flagger_variant flagger_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU, .only_by_name = true},
    .run = run,
};
