/* Any format, read where it lies. A work-group decodes STAGE times of its inputs into local memory,
 * and each of its items sums SIDE x SIDE pairs from there. */
#include "correlator/opencl/call.cl"
#include "correlator/opencl/output.cl"

#define SIDE 4
#define STAGE 16

#if ITEMS != 2 * TILE || ITEMS * SIDE * SIDE != TILE * TILE
#error "each item stages one input, and the items' pairs make up the tile"
#endif

typedef partial_sum stage_row[2 * TILE]; /* the inputs i, then the inputs j */

/* sum + a b. On many GPUs mad24 is four times as fast as a full product. */
FUNCTION PARTIAL multiply_add(PARTIAL a, PARTIAL b, PARTIAL sum) {
#if SAMPLE_INTEGER && SAMPLE_BITS <= 8
  return mad24(a, b, sum);
#elif SAMPLE_INTEGER
  return sum + (int)a * (int)b;
#else
  return sum + a * b;
#endif
}

/* A stage is summed on its own first, so that a float total is rounded once for all its times. */
FUNCTION void add_stage(local const stage_row *stage, uint row, uint column,
                        partial_sum totals[SIDE][SIDE]) {
  partial_sum sums[SIDE][SIDE] = {{{0, 0}}};
  for (int t = 0; t < STAGE; t++) {
    UNROLLED for (int pair = 0; pair < SIDE * SIDE; pair++) {
      partial_sum a = stage[t][row + pair / SIDE], b = stage[t][TILE + column + pair % SIDE];
      partial_sum *sum = &sums[pair / SIDE][pair % SIDE];
      sum->real = multiply_add(a.imag, b.imag, multiply_add(a.real, b.real, sum->real));
      sum->imag = multiply_add(-a.real, b.imag, multiply_add(a.imag, b.real, sum->imag));
    }
  }
  UNROLLED for (int pair = 0; pair < SIDE * SIDE; pair++) {
    totals[pair / SIDE][pair % SIDE].real += sums[pair / SIDE][pair % SIDE].real;
    totals[pair / SIDE][pair % SIDE].imag += sums[pair / SIDE][pair % SIDE].imag;
  }
}

KERNEL correlate(PARAMETERS) {
  local stage_row stage[STAGE];
  const call_arguments call = ARGUMENTS;
  const tile_work work = work_of_group(&call);
  uint item = get_local_id(0);
  uint staged = (item < TILE ? work.first_i : work.first_j) + item % TILE;
  uint row = item % (TILE / SIDE) * SIDE, column = item / (TILE / SIDE) * SIDE;
  uint i = work.first_i + row, j = work.first_j + column;

  partial_sum totals[SIDE][SIDE] = {{{0, 0}}};
  for (uint time = work.begin; time < work.end; time += STAGE) {
    UNROLLED for (int t = 0; t < STAGE; t++) {
      float2 sample = load_sample(&call, work.channel, min(staged, INPUTS - 1u), time + t);
      stage[t][item] = (partial_sum){sample.x, sample.y};
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (has_pairs(i, j, j + SIDE)) add_stage(stage, row, column, totals);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  UNROLLED for (int pair = 0; pair < SIDE * SIDE; pair++) {
    emit(&call, &work, i + pair % SIDE, j + pair / SIDE, totals[pair % SIDE][pair / SIDE]);
  }
}
