#include "cases/transforming.h"

#include "cases/random.h"
#include "cases/settings.h"
#include "core/error.h"

#include <math.h>
#include <stdlib.h>

ryle_status read_transforming(const char *text, transforming *problem) {
  static const char *const directions[] = {"forward", "adjoint", NULL};
  *problem = (transforming){.config = {.size = sizeof problem->config, .dimensions = 1, .batch = 1},
                            .turns = 1000};
  ryle_nudft_config *config = &problem->config;
  const setting settings[] = {
      {"direction", SETTING_CHOICE, &config->direction, directions},
      {"dimensions", SETTING_COUNT, &config->dimensions, NULL},
      {"points", SETTING_COUNT, &config->points, NULL},
      {"frequencies", SETTING_COUNT, &config->frequencies, NULL},
      {"grid0", SETTING_COUNT, &problem->grid[0].count, NULL},
      {"grid1", SETTING_COUNT, &problem->grid[1].count, NULL},
      {"grid2", SETTING_COUNT, &problem->grid[2].count, NULL},
      {"batch", SETTING_COUNT, &config->batch, NULL},
      {"precision", SETTING_TYPE, &config->precision, NULL},
      {"turns", SETTING_COUNT, &problem->turns, NULL},
  };
  TRY(read_settings(text, settings, COUNT_OF(settings)));
  config->batch = max64(config->batch, 1);
  for (int d = 0; d < 3 && problem->grid[d].count; d++) {
    config->grid = problem->grid;
    config->dimensions = d + 1;
    problem->grid[d].first = d == 1 ? 1 : -0.9;
    problem->grid[d].step = (d == 1 ? -1.7 : 1.3) / (double)problem->grid[d].count;
  }
  return RYLE_OK;
}

/* With all 53 bits, so that a variant which drops some is caught. */
static double random_coordinate(uint64_t *random) {
  return (double)(random_bits(random) >> 11) * 0x1p-52 - 1;
}

ryle_status make_transform_inputs(transforming *problem, uint64_t *random) {
  const ryle_nudft_config *config = &problem->config;
  int64_t dimensions = config->dimensions;
  problem->frequencies = config->grid ? 1 : config->frequencies;
  for (int d = 0; config->grid && d < dimensions; d++)
    problem->frequencies *= config->grid[d].count;
  problem->inputs = config->direction == RYLE_ADJOINT ? problem->frequencies : config->points;
  problem->outputs = config->direction == RYLE_ADJOINT ? config->points : problem->frequencies;
  problem->points = calloc((size_t)(config->points * dimensions), sizeof(double));
  problem->listed = calloc((size_t)(problem->frequencies * dimensions), sizeof(double));
  problem->input = calloc((size_t)(config->batch * problem->inputs), sizeof(float[2]));
  if (!problem->points || !problem->listed || !problem->input) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < config->points * dimensions; i++)
    problem->points[i] = (double)problem->turns * random_coordinate(random);
  for (int64_t k = 0; k < problem->frequencies; k++)
    for (int64_t d = dimensions - 1, rest = k; d >= 0; rest /= max64(problem->grid[d--].count, 1)) {
      const ryle_grid_axis *axis = &problem->grid[d];
      problem->listed[k * dimensions + d] =
          config->grid ? axis->first + axis->step * (double)(rest % axis->count)
                       : random_coordinate(random);
    }
  for (int64_t b = 0; b < config->batch; b++) {
    float scale = ldexpf(1, (int)random_below(random, 81) - 40);
    for (int64_t i = 0; i < 2 * problem->inputs; i++)
      problem->input[2 * b * problem->inputs + i] = random_between(random, -scale, scale);
  }
  return RYLE_OK;
}

void free_transform_inputs(transforming *problem) {
  free(problem->points);
  free(problem->listed);
  free(problem->input);
}

double transform_tolerance(double error_bound, const float *input, int64_t count) {
  double magnitudes = 0, squares = 0, total[2] = {0, 0};
  for (int64_t i = 0; i < count; i++) {
    double real = input[2 * i], imag = input[2 * i + 1], square = real * real + imag * imag;
    magnitudes += sqrt(square);
    squares += square;
    total[0] += real;
    total[1] += imag;
  }
  return error_bound * fmin(magnitudes, sqrt(squares) + hypot(total[0], total[1]));
}
