/* The correlator's benchmarks. */
#include "bench/bench.h"
#include "cases/correlation.h"
#include "cases/random.h"
#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>

#define USUAL "channels=480:times=3072:"

static const bench_case cases[] = {
    {"corr-i8-64", USUAL "receivers=64", RYLE_CUDA},
    {"corr-i8-256", USUAL "receivers=256", RYLE_CUDA},
    {"corr-i8-576", USUAL "receivers=576", RYLE_CUDA},
    {"corr-i8-1024", USUAL "receivers=1024:channels=128", RYLE_CUDA},
    {"corr-f16-576", USUAL "receivers=576:type=cf16", RYLE_CUDA},
    {"corr-e4m3-576", USUAL "receivers=576:type=ce4m3", RYLE_CUDA},
    {"corr-i4-576", USUAL "receivers=576:type=ci4", RYLE_CUDA},
    {"corr-i4-1024-chime",
     USUAL "receivers=1024:channels=128:type=ci4:encoding=offset:order=msb-first:layout=time-major",
     RYLE_CUDA},
    {"corr-i8-576-timemajor", USUAL "receivers=576:layout=time-major", RYLE_CUDA},
    {"corr-i8-256-onechannel", "receivers=256:times=1474560:sum=ci64", RYLE_CUDA},
    {"corr-i4-256-opencl", USUAL "receivers=256:type=ci4:variant=opencl-packed", RYLE_OPENCL},
    {"cpu-corr-i8", "receivers=256:channels=16:times=3072", RYLE_CPU},
};

/* The check takes GROUPS groups of random inputs, each in one channel, and sums all their products
 * in double precision. Long sums get fewer groups, to stay near MOST_PRODUCTS. */
enum { GROUPS = 16, GROUP_INPUTS = 24, MOST_PRODUCTS = 200000000 };

typedef struct {
  bench_job *job;
  correlation problem;
  ryle_correlator *correlator;
  ryle_correlator_info info;
  ryle_correlator_args args;
  bench_input input;
  void *flags;
} benchmark;

typedef struct {
  int64_t channel, count;
  int64_t inputs[GROUP_INPUTS];               /* ascending */
  double sums[GROUP_INPUTS][GROUP_INPUTS][2]; /* [a][b]: x[a] conj(x[b]), for b <= a */
} input_group;

/* One input from each of `count` equal parts of the array, so that the products span its tiles. */
static void choose_inputs(const correlation *problem, uint64_t *random, input_group *group) {
  group->count = min64(problem->inputs, GROUP_INPUTS);
  for (int64_t i = 0; i < group->count; i++) {
    int64_t first = i * problem->inputs / group->count;
    int64_t end = (i + 1) * problem->inputs / group->count;
    group->inputs[i] = first + random_below(random, end - first);
  }
}

static void correlate_group(const benchmark *b, input_group *group) {
  int64_t offsets[GROUP_INPUTS][2];
  for (int i = 0; i < group->count; i++)
    locate_series(&b->problem, group->channel, group->inputs[i], offsets[i]);
  for (int64_t time = 0; time < b->problem.config.times; time++) {
    int64_t offset = ryle_layout_offset(&b->problem.layout, RYLE_TIME, time);
    double x[GROUP_INPUTS][2];
    for (int i = 0; i < group->count; i++) {
      x[i][0] = bench_input_value(&b->input, offsets[i][0] + offset);
      x[i][1] = offsets[i][1] < 0 ? 0 : bench_input_value(&b->input, offsets[i][1] + offset);
      for (int j = 0; j <= i; j++) {
        group->sums[i][j][0] += x[i][0] * x[j][0] + x[i][1] * x[j][1];
        group->sums[i][j][1] += x[i][1] * x[j][0] - x[i][0] * x[j][1];
      }
    }
  }
}

static ryle_status check_visibility(const benchmark *b, const input_group *group, int i, int j) {
  bench_job *job = b->job;
  int64_t index = visibility_index(&b->problem, group->inputs[i], group->inputs[j]);
  if (index < 0) return RYLE_OK;
  ryle_type type = b->info.sum_type;
  int64_t bytes = ryle_type_bits(type) / 4;
  union {
    int32_t int32[2];
    int64_t int64[2];
    float float32[2];
    double float64[2];
  } sum, *got = &sum;
  index += group->channel * b->problem.visibilities;
  TRY(ryle_download(job->device, job->stream, got, (char *)b->args.visibilities + index * bytes,
                    bytes));
  TRY(ryle_stream_finish(job->device, job->stream));
  double real = j <= i ? group->sums[i][j][0] : group->sums[j][i][0];
  double imag = j <= i ? group->sums[i][j][1] : -group->sums[j][i][1];
  double error = hypot(sum_value(type, got, 0) - real, sum_value(type, got, 1) - imag);
  double scale = sqrt(group->sums[i][i][0] * group->sums[j][j][0]);
  job->checked_values++;
  if (error <= sum_tolerance(&b->problem, type) * scale || job->wrong_values++) return RYLE_OK;
  ryle_warn("in channel %" PRId64 ", x[%" PRId64 "] conj(x[%" PRId64
            "]) is %.12g%+.12gi, not %.12g%+.12gi",
            group->channel, group->inputs[i], group->inputs[j], sum_value(type, got, 0),
            sum_value(type, got, 1), real, imag);
  return RYLE_OK;
}

static ryle_status check_output(const benchmark *b) {
  const ryle_correlator_config *config = &b->problem.config;
  int64_t affordable = MOST_PRODUCTS / (GROUP_INPUTS * GROUP_INPUTS / 2 * config->times);
  uint64_t random = 0;
  for (int64_t n = 0; n < max64(min64(affordable, GROUPS), min64(config->channels, 2)); n++) {
    input_group group = {.channel = n == 0   ? 0
                                    : n == 1 ? config->channels - 1
                                             : random_below(&random, config->channels)};
    choose_inputs(&b->problem, &random, &group);
    correlate_group(b, &group);
    for (int i = 0; i < group.count; i++)
      for (int j = 0; j < group.count; j++) TRY(check_visibility(b, &group, i, j));
  }
  return RYLE_OK;
}

static ryle_status run_once(void *context) {
  benchmark *b = context;
  return ryle_correlator_run(b->correlator, b->job->stream, &b->args);
}

/* A problem with flags is timed with flags that are all clear, and with counts. */
static ryle_status alloc_flags(benchmark *b) {
  TRY(ryle_alloc(b->job->device, b->info.count_bytes, (void **)&b->args.counts));
  TRY(bench_alloc(b->job, b->info.flag_bytes, 0, &b->flags));
  b->args.flags = b->flags;
  return RYLE_OK;
}

static ryle_status measure(benchmark *b) {
  bench_job *job = b->job;
  TRY(read_correlation(job->settings, &b->problem));
  b->problem.config.variant =
      job->variant || !*b->problem.variant ? job->variant : b->problem.variant;
  double start = wall_seconds();
  TRY(ryle_correlator_create(job->device, &b->problem.config, &b->correlator));
  job->create_seconds = wall_seconds() - start;
  TRY(ryle_correlator_describe(b->correlator, &b->info));
  job->chosen_variant = b->info.variant;
  job->work = b->info.operations / 1e12;

  TRY(bench_alloc(job, b->info.visibility_bytes, BENCH_POISON, &b->args.visibilities));
  TRY(bench_input_create(job, b->problem.format, b->info.sample_bytes, &b->input));
  b->args.samples = b->input.samples;
  if (b->info.flag_bytes) TRY(alloc_flags(b));
  TRY(time_runs(job, run_once, b));
  return check_output(b);
}

static ryle_status run(bench_job *job) {
  benchmark b = {.job = job, .info.size = sizeof b.info, .args.size = sizeof b.args};
  ryle_status status = measure(&b);
  ryle_free(job->device, b.args.visibilities);
  ryle_free(job->device, b.args.counts);
  ryle_free(job->device, b.flags);
  bench_input_destroy(job, &b.input);
  ryle_correlator_destroy(b.correlator);
  return status;
}

const bench_block correlator_bench = {"TOPS", cases, COUNT_OF(cases), run};
