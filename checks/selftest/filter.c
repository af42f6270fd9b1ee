/* The filter's selftest. Each variant takes a stream in long calls, and must match the reference.
 * It then takes the same stream cut at random, and must repeat its own result to the bit. */
#include "selftest/filter.h"

#include "cases/random.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <stdio.h>
#include <stdlib.h>

/* One filter with its memory. */
typedef struct {
  selftest_target *target;
  const filtering *problem;
  const test_stream *stream;
  ryle_filter *filter;
  ryle_filter_info info;
  test_buffer samples[STREAM_BUFFERS], flags[STREAM_BUFFERS], output, output_flags;
  stream_result whole, cut;
} trial;

/* With access_source the config names another type, so only the source can read the samples. */
static ryle_status create_filter(trial *t, bool with_access) {
  ryle_filter_config config = t->problem->config;
  char source[512];
  int parts = config.type & RYLE_COMPLEX ? 2 : 1;
  snprintf(source, sizeof source,
           "__device__ float2 load_sample(const void *samples, int receiver, int pol, int channel,"
           " long long time) {\n"
           "  long long series = (receiver * %" PRId64 " + pol) * %" PRId64 " + channel;\n"
           "  auto *x = (const signed char *)samples + %d * (series * %" PRId64 " + time);\n"
           "  return make_float2(x[0], x[%d]);\n}\n",
           config.polarizations, config.input_channels, parts, config.times, parts - 1);
  if (with_access) {
    config.access_source = source;
    config.type = parts == 2 ? RYLE_CI4 : RYLE_I4;
  }
  config.variant = t->target->variant;
  t->info.size = sizeof t->info;
  TRY(ryle_filter_create(t->target->device, &config, &t->filter));
  return ryle_filter_describe(t->filter, &t->info);
}

static ryle_status upload_stream(trial *t) {
  for (int b = 0; b < STREAM_BUFFERS; b++) {
    TRY(input_alloc(t->target, t->stream->sample_bytes, &t->samples[b]));
    TRY(buffer_set(t->target, &t->samples[b], t->stream->samples[b]));
    if (!t->stream->flag_bytes) continue;
    TRY(input_alloc(t->target, t->stream->flag_bytes, &t->flags[b]));
    TRY(buffer_set(t->target, &t->flags[b], t->stream->flags[b]));
  }
  TRY(output_alloc(t->target, t->info.output_bytes, &t->output));
  return output_alloc(t->target, t->info.output_flag_bytes, &t->output_flags);
}

/* A few samples, a few spectra, or up to half of the buffer. */
static int64_t random_cut(const trial *t, uint64_t *random) {
  const int64_t limits[] = {3, 3 * t->info.step, t->problem->config.times / 2 + 1};
  return 1 + random_below(random, limits[random_below(random, COUNT_OF(limits))]);
}

/* Without `random`, each piece is one call. */
static ryle_status feed_stream(const trial *t, uint64_t *random) {
  ryle_stream queue = t->target->stream;
  for (int u = 0; u < STREAM_UPDATES; u++) {
    if (t->problem->delay_terms)
      TRY(ryle_filter_set_delays(t->filter, queue, &t->stream->delays[u]));
    if (t->problem->gains) TRY(ryle_filter_set_gains(t->filter, queue, &t->stream->gains[u]));
  }
  ryle_filter_args args = {.size = sizeof args,
                           .output = t->output.memory,
                           .first_output = t->problem->first_output,
                           .output_flags = t->output_flags.memory};
  for (const stream_piece *p = t->stream->pieces; p < t->stream->pieces + STREAM_PIECES; p++)
    for (int64_t done = 0; done < p->times; done += args.times) {
      args.samples = t->samples[p->buffer].memory;
      args.flags = t->flags[p->buffer].memory;
      args.first_time = (p->first_time + done) % t->problem->config.times;
      args.times = random ? min64(random_cut(t, random), p->times - done) : p->times;
      int64_t spectra = ryle_filter_output_count(t->filter, args.times);
      TRY(ryle_filter_run(t->filter, queue, &args));
      args.first_output += spectra;
    }
  return ryle_filter_flush(t->filter, queue, &args, NULL);
}

static ryle_status filter_stream(const trial *t, uint64_t *random, stream_result *result) {
  size_t inputs = (size_t)t->problem->inputs;
  *result = (stream_result){.output = malloc((size_t)t->info.output_bytes),
                            .flags = malloc((size_t)t->info.output_flag_bytes),
                            .counters = {.size = sizeof result->counters,
                                         .clipped = calloc(inputs, sizeof(int64_t)),
                                         .power = calloc(inputs, sizeof(double))}};
  if (!result->output || !result->flags || !result->counters.clipped || !result->counters.power)
    return OUT_OF_MEMORY();
  TRY(buffer_set(t->target, &t->output, NULL));
  TRY(buffer_set(t->target, &t->output_flags, NULL));
  TRY(feed_stream(t, random));
  TRY(output_get(t->target, &t->output, "output", result->output));
  TRY(output_get(t->target, &t->output_flags, "output flags", result->flags));
  TRY(ryle_filter_read_counters(t->filter, t->target->stream, &result->counters));
  if (result->counters.spectra == t->stream->spectra) return RYLE_OK;
  return FAIL(RYLE_DEVICE_FAILED, "it made %" PRId64 " spectra, not %" PRId64,
              result->counters.spectra, t->stream->spectra);
}

static void free_result(stream_result *result) {
  free(result->output);
  free(result->flags);
  free(result->counters.clipped);
  free(result->counters.power);
}

static void end_trial(trial *t) {
  ryle_filter_destroy(t->filter);
  for (int b = 0; b < STREAM_BUFFERS; b++) {
    buffer_free(t->target, &t->samples[b]);
    buffer_free(t->target, &t->flags[b]);
  }
  buffer_free(t->target, &t->output);
  buffer_free(t->target, &t->output_flags);
  free_result(&t->whole);
  free_result(&t->cut);
}

static ryle_status check_variant(trial *t, uint64_t random, const stream_result *expected) {
  TRY(upload_stream(t));
  TRY(filter_stream(t, NULL, &t->whole));
  TRY(compare_results(t->problem, &t->info, &t->whole, expected));
  if (filter_stream(t, &random, &t->cut) || compare_cuts(t->problem, &t->info, &t->cut, &t->whole))
    return FAIL(RYLE_DEVICE_FAILED, "when the stream is cut at random, %s", ryle_error());
  return RYLE_OK;
}

/* The reference runs only once a variant needs it. */
static ryle_status check_targets(selftest_case *test, trial *reference) {
  TRY(create_filter(reference, false));
  for (int i = 0; i < test->target_count; i++) {
    trial t = {
        .target = &test->targets[i], .problem = reference->problem, .stream = reference->stream};
    target_created(t.target, create_filter(&t, t.problem->access));
    ryle_status status = RYLE_OK;
    if (target_is_running(t.target) && !reference->whole.output) {
      status = upload_stream(reference);
      if (!status) status = filter_stream(reference, NULL, &reference->whole);
    }
    if (!status && target_is_running(t.target) &&
        check_variant(&t, test->random, &reference->whole))
      target_fails(t.target, "%s", ryle_error());
    end_trial(&t);
    TRY(status);
  }
  return RYLE_OK;
}

static ryle_status run(selftest_case *test) {
  filtering problem;
  TRY(read_filtering(test->problem, &problem));
  if (problem.qualify) return qualify_filters(test, &problem);
  test_stream stream = {0};
  selftest_target cpu = {.device = test->cpu, .variant = "reference"};
  trial reference = {.target = &cpu, .problem = &problem, .stream = &stream};
  ryle_status status = make_stream(&problem, &test->random, &stream);
  if (!status) status = check_targets(test, &reference);
  end_trial(&reference);
  free_stream(&stream);
  return status;
}

const selftest_block filter_selftest = {"filter", ryle_filter_variant, &filter_problems, run};
