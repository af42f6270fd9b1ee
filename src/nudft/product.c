#include "nudft/product.h"

#include "core/integers.h"

/* A batch of AMPLE_ROWS shares each phasor well enough without lines. */
enum { AMPLE_ROWS = 64, SHORTEST_LINE = 64, USUAL_LINE = 256 };

/* A line spans whole axes, from the fastest. Only the slowest can be cut anywhere. */
static int64_t choose_width(const nudft_problem *problem) {
  if (!problem->has_grid || problem->batch >= AMPLE_ROWS) return problem->frequencies;
  int64_t width = 1;
  for (int d = problem->dimensions - 1; d > 0; d--) {
    width *= problem->grid[d].count;
    if (width >= SHORTEST_LINE) return width;
  }
  return width * min64(problem->grid[0].count, USUAL_LINE / width);
}

nudft_product make_product(const nudft_problem *problem, const ryle_nudft_args *args) {
  ryle_nudft_args call = args ? *args : (ryle_nudft_args){.point_count = problem->points};
  int width = (int)choose_width(problem), points = (int)call.point_count;
  nudft_product product = {
      .points = call.points,
      .frequencies = call.frequencies,
      .input = call.input,
      .output = call.output,
      .dimensions = problem->dimensions,
      .adjoint = problem->adjoint,
      .add = call.add,
      .point_count = points,
      .frequency_count = (int)problem->frequencies,
      .inputs = (int)(problem->adjoint ? problem->frequencies : problem->points),
      .outputs = (int)(problem->adjoint ? problem->points : problem->frequencies),
      .width = width,
      .lines = (int)divide_up(problem->frequencies, width),
      .batch = (int)problem->batch,
      .terms = problem->adjoint ? width : points,
      .columns = problem->adjoint ? points : width,
  };
  product.rows = product.batch * product.lines;
  for (int d = 0; d < problem->dimensions; d++) {
    product.first[d] = problem->grid[d].first;
    product.step[d] = problem->grid[d].step;
    product.counts[d] = (int)problem->grid[d].count;
  }
  return product;
}
