/* A dedisperser's stream: each call becomes a span of segments for the variant. */
#include "core/block.h"
#include "core/integers.h"
#include "dedisperser/block.h"

/* The segments that the first `samples` of a stream complete. */
static int64_t segments_made(const dedisperser_problem *problem, int64_t samples) {
  return samples < problem->length ? 0 : (samples - problem->length) / problem->segment_step + 1;
}

/* Of `count` outputs after the first `made`, those that leave the delay lines. */
static int64_t released(const dedisperser_problem *problem, int64_t made, int64_t count) {
  return max64(count - max64(problem->longest_hold - made, 0), 0);
}

int64_t ryle_dedisperser_output_count(const ryle_dedisperser *dedisperser, int64_t times) {
  if (!dedisperser || times <= 0) return 0;
  const dedisperser_problem *problem = &dedisperser->plan.problem;
  int64_t position = dedisperser->position, made = segments_made(problem, position);
  int64_t segments = segments_made(problem, position + min64(times, INT64_MAX - position)) - made;
  return released(problem, made * problem->segment_outputs, segments * problem->segment_outputs);
}

/* Without input flags, no output is flagged. */
static ryle_status clear_flags(const dedisperser_plan *plan, ryle_stream stream, uint8_t *flags,
                               int64_t count) {
  int64_t stride = plan->problem.output_times, rows = output_flag_rows(&plan->problem);
  return ryle_fill(plan->device, stream, flags, 0, (rows - 1) * stride + count);
}

static ryle_status transform(ryle_dedisperser *dedisperser, ryle_stream stream,
                             const dedisperser_span *span) {
  TRY(dedisperser->variant->run(&dedisperser->plan, stream, span));
  if (!span->output_flags) return RYLE_OK;
  return dedisperser->variant->carryover->write_flags(&dedisperser->plan, stream, span);
}

/* The span's output becomes the end of a delay line, which `count` fresh outputs enter. */
static ryle_status transform_and_align(ryle_dedisperser *dedisperser, ryle_stream stream,
                                       dedisperser_span span, int64_t count, int64_t given) {
  dedisperser_plan *plan = &dedisperser->plan;
  const dedisperser_problem *problem = &plan->problem;
  delay_line flags = {
      .position = span.position,
      .holds = dedisperser->holds,
      .start = span.start,
      .dm_rows = output_flag_rows(problem) / problem->dm_count,
      .item_bytes = 1,
      .fresh = dedisperser->held_flags.fresh,
      .fresh_stride = problem->most_segments * problem->segment_outputs,
      .count = count,
      .ring = dedisperser->held_flags.ring,
      .skipped = count - given,
      .to = span.output_flags,
      .to_stride = span.output_stride,
  };
  delay_line outputs = flags;
  outputs.dm_rows *= problem->products;
  outputs.item_bytes = output_item_bytes(problem);
  outputs.ring = dedisperser->held_outputs.ring;
  outputs.to = span.output;
  outputs.fresh = span.output = dedisperser->held_outputs.fresh;
  span.output_flags = dedisperser->held_flags.fresh;
  span.output_stride = flags.fresh_stride;
  TRY(transform(dedisperser, stream, &span));
  if (span.output_flags) TRY(dedisperser->variant->carryover->delay(plan, stream, &flags));
  return dedisperser->variant->carryover->delay(plan, stream, &outputs);
}

/* Makes `count` more outputs of the stream, of which the caller gets `given`. */
static ryle_status make_outputs(ryle_dedisperser *dedisperser, ryle_stream stream,
                                const ryle_dedisperser_args *args, int64_t count,
                                dedisperser_span *span, int64_t *given) {
  const dedisperser_problem *problem = &dedisperser->plan.problem;
  int64_t made = segments_made(problem, dedisperser->position);
  *given = released(problem, made * problem->segment_outputs, count);
  span->start = made * problem->segment_step - dedisperser->position;
  span->segments = divide_up(count, problem->segment_outputs);
  if (!count) return RYLE_OK;
  int64_t written = problem->longest_hold ? *given : span->segments * problem->segment_outputs;
  TRY(check_room(args->output, args->first_output, problem->output_times, written, "outputs"));
  if (*given) {
    uint8_t *flags = args->output_flags ? args->output_flags + args->first_output : NULL;
    span->output = (char *)args->output + args->first_output * output_item_bytes(problem);
    span->output_stride = problem->output_times;
    if (problem->flag_times)
      span->output_flags = flags;
    else if (flags)
      TRY(clear_flags(&dedisperser->plan, stream, flags, *given));
  }
  return problem->longest_hold ? transform_and_align(dedisperser, stream, *span, count, *given)
                               : transform(dedisperser, stream, span);
}

ryle_status ryle_dedisperser_run(ryle_dedisperser *dedisperser, ryle_stream stream,
                                 const ryle_dedisperser_args *args) {
  TRY(check_given("dedisperser", dedisperser));
  const dedisperser_problem *problem = &dedisperser->plan.problem;
  int64_t position = dedisperser->position, given;
  ryle_dedisperser_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_buffer("samples", ours.samples));
  TRY(complete_times(problem->samples.shape.times, ours.first_time, &ours.times));
  TRY(check_flags(ours.flags, problem->flag_times > 0));
  dedisperser_span span = dedisperser->constant;
  span.samples = ours.samples;
  span.flags = ours.flags;
  span.first_time = ours.first_time;
  span.times = ours.times;
  int64_t segments =
      segments_made(problem, position + span.times) - segments_made(problem, position);
  TRY(make_outputs(dedisperser, stream, &ours, segments * problem->segment_outputs, &span, &given));
  TRY(dedisperser->variant->carryover->advance(&dedisperser->plan, stream, &span));
  dedisperser->position += span.times;
  return RYLE_OK;
}

ryle_status ryle_dedisperser_flush(ryle_dedisperser *dedisperser, ryle_stream stream,
                                   const ryle_dedisperser_args *args, int64_t *outputs) {
  TRY(check_given("dedisperser", dedisperser));
  const dedisperser_problem *problem = &dedisperser->plan.problem;
  ryle_dedisperser_args ours;
  TRY(take_struct("args", args, &ours, sizeof ours));
  int64_t position = dedisperser->position, given;
  int64_t left = position - segments_made(problem, position) * problem->segment_step;
  int64_t complete = left / problem->decimation - problem->lead - problem->after;
  dedisperser_span span = dedisperser->constant;
  TRY(make_outputs(dedisperser, stream, &ours, max64(complete, 0) / problem->integration, &span,
                   &given));
  if (outputs) *outputs = given;
  return ryle_dedisperser_reset(dedisperser, stream);
}

/* Nothing reads the history or the delay lines before the new stream has written them. */
ryle_status ryle_dedisperser_reset(ryle_dedisperser *dedisperser, ryle_stream stream) {
  TRY(check_given("dedisperser", dedisperser));
  long long *position = dedisperser->constant.position;
  dedisperser->position = 0;
  return ryle_fill(dedisperser->plan.device, stream, position, 0, sizeof *position);
}
