/* The transform's definition, in double precision. It shares no code with the variants. */
#include "nudft/problem.h"

#include <math.h>

static double frequency(const nudft_problem *problem, const ryle_nudft_args *args, int64_t index,
                        int dimension) {
  if (!problem->has_grid) return args->frequencies[index * problem->dimensions + dimension];
  for (int d = problem->dimensions - 1; d > dimension; d--) index /= problem->grid[d].count;
  const ryle_grid_axis *axis = &problem->grid[dimension];
  return axis->first + axis->step * (double)(index % axis->count);
}

static bool is_in_range(const nudft_problem *problem, const ryle_nudft_args *args) {
  double turns = 0, all = 0; /* fmax drops a NaN, and a sum keeps it */
  for (int d = 0; d < problem->dimensions; d++) {
    double farthest = 0, highest = 0;
    for (int64_t j = 0; j < args->point_count; j++) {
      farthest = fmax(farthest, fabs(args->points[j * problem->dimensions + d]));
      all += args->points[j * problem->dimensions + d];
    }
    for (int64_t k = 0; k < problem->frequencies; k++) {
      highest = fmax(highest, fabs(frequency(problem, args, k, d)));
      all += frequency(problem, args, k, d);
    }
    turns += farthest * highest;
  }
  return isfinite(all) && turns <= RYLE_NUDFT_MAX_TURNS;
}

/* Adds every input's term to one output. */
static void add_terms(const nudft_problem *problem, const ryle_nudft_args *args, const float *input,
                      int64_t output, double sum[2]) {
  for (int64_t i = 0; i < (problem->adjoint ? problem->frequencies : args->point_count); i++) {
    int64_t j = problem->adjoint ? output : i, k = problem->adjoint ? i : output;
    double turns = 0;
    for (int d = 0; d < problem->dimensions; d++)
      turns += args->points[j * problem->dimensions + d] * frequency(problem, args, k, d);
    double angle = (problem->adjoint ? 2 : -2) * M_PI * (turns - rint(turns));
    double cosine = cos(angle), sine = sin(angle);
    sum[0] += input[2 * i] * cosine - input[2 * i + 1] * sine;
    sum[1] += input[2 * i] * sine + input[2 * i + 1] * cosine;
  }
}

static ryle_status run(nudft_plan *plan, ryle_stream stream, const ryle_nudft_args *args) {
  const nudft_problem *problem = &plan->problem;
  int64_t inputs = problem->adjoint ? problem->frequencies : problem->points;
  int64_t outputs = problem->adjoint ? problem->points : problem->frequencies;
  double start = is_in_range(problem, args) ? 0 : NAN;
  for (int64_t b = 0; b < problem->batch; b++)
    for (int64_t i = 0; i < (problem->adjoint ? args->point_count : outputs); i++) {
      double sum[2] = {start, start};
      add_terms(problem, args, (const float *)args->input + 2 * b * inputs, i, sum);
      float *output = (float *)args->output + 2 * (b * outputs + i);
      for (int part = 0; part < 2; part++)
        output[part] = (float)(sum[part] + (args->add ? output[part] : 0));
    }
  return RYLE_OK;
}

static ryle_status create(nudft_plan *plan) { return RYLE_OK; }
static void destroy(nudft_plan *plan) {}

const nudft_variant nudft_reference = {
    .traits = {.name = "reference", .kind = RYLE_CPU},
    .error_bound = 3e-7, /* doubles round the largest phases by 2^-26 turns */
    .create = create,
    .destroy = destroy,
    .run = run,
};
