/* Two 4-bit products in each multiply-add, after Klages et al. (2015), "GPU kernels for high-speed
 * 4-bit astrophysical data processing".
 *
 * With 8 added, values are 0 to 15. A word holds a sample as real + 2^16 imag, so its product with
 * one part of another sample is two products, in halves that do not disturb each other. A half
 * holds 65535 / 225 = 291 of them, so the halves are unpacked every ROUND_TIMES. What the offsets
 * added depends only on each input's own sum, and is taken away at the end. */
#include "correlator/opencl/call.cl"
#include "correlator/opencl/output.cl"
#include "correlator/opencl/repack.cl"

#define ROUND_TIMES 256

/* An item's pairs. For each time it does 64 multiply-adds on 12 words from local memory. */
#define ROWS 8
#define COLUMNS 4
#define PAIRS (ROWS * COLUMNS)

#if TILE != 64 || ITEMS != 128 || STEP_TIMES != 32 || STEP_BYTES != 32
#error "each item stages one input, and 32 items make a quarter of the tile"
#endif

typedef uint stage_row[2 * TILE]; /* the inputs i, then the inputs j */

/* Each word gets four times: their real parts in its low half, their imaginary ones in the high. */
FUNCTION uint4 pack(const float2 *samples) {
  uint words[4] = {0};
  UNROLLED for (int t = 0; t < VECTOR_TIMES; t++) {
    int2 offset = convert_int2(samples[t]) + 8;
    words[t / 4] |= (offset.x | offset.y << 16) << t % 4 * 4;
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

FUNCTION uint2 halves(uint word) { return (uint2)(word & 0xffff, word >> 16); }

/* Spreads one input's step over the rows of the stage, and gives the sum of its samples. */
FUNCTION uint2 stage_step(local stage_row *stage, uint4 early, uint4 late) {
  uint words[] = {early.x, early.y, early.z, early.w, late.x, late.y, late.z, late.w}, sum = 0;
  UNROLLED for (int t = 0; t < STEP_TIMES; t++) {
    uint sample = words[t / 4] >> t % 4 * 4 & 0x000f000f;
    stage[t][get_local_id(0)] = sample;
    sum += sample;
  }
  return halves(sum);
}

/* Adds x[i] real(x[j]) to `by_real`, and x[i] imag(x[j]) to `by_imag`. */
FUNCTION void multiply_step(local const stage_row *stage, uint row, uint column, uint *by_real,
                            uint *by_imag) {
  UNROLL_BY(8) for (int t = 0; t < STEP_TIMES; t++) {
    local const uint4 *inputs = (local const uint4 *)stage[t];
    uint4 low = inputs[row / 4], high = inputs[row / 4 + 1], other = inputs[(TILE + column) / 4];
    uint a[ROWS] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    uint b[COLUMNS] = {other.x, other.y, other.z, other.w};
    UNROLLED for (int pair = 0; pair < PAIRS; pair++) {
      by_real[pair] = mad24(a[pair % ROWS], b[pair / ROWS] & 0xffff, by_real[pair]);
      by_imag[pair] = mad24(a[pair % ROWS], b[pair / ROWS] >> 16, by_imag[pair]);
    }
  }
}

/* The sum of (a - 8 - 8i) conj(b - 8 - 8i), from the sums of a conj(b), of a and of b. Terms may
 * wrap, hence the unsigned types; the result does not. */
FUNCTION partial_sum remove_offsets(uint2 product, uint2 a, uint2 b, uint times) {
  return (partial_sum){product.x - 8 * (a.x + a.y + b.x + b.y) + 128 * times,
                       product.y + 8 * (a.x - a.y - b.x + b.y)};
}

KERNEL correlate(PARAMETERS) {
  local stage_row stage[STEP_TIMES] __attribute__((aligned(16)));
  local uint2 input_sums[2 * TILE];
  const call_arguments call = ARGUMENTS;
  const tile_work work = work_of_group(&call);
  /* GPUs schedule 32 items together. They make a square, and on the diagonal one has no work. */
  uint item = get_local_id(0);
  uint row = item / 32 % 2 * 32 + item % 4 * ROWS;
  uint column = item / 64 * 32 + item % 32 / 4 * COLUMNS;
  uint i = work.first_i + row, j = work.first_j + column;
  global const uint4 *next =
      first_vectors(&call, &work, (item < TILE ? work.first_i : work.first_j) + item % TILE);

  uint by_real[PAIRS] = {0}, by_imag[PAIRS] = {0};
  /* Volatile keeps these seldom-used sums out of registers, so that more groups run at once and
   * hide each other's loads. */
  volatile uint2 products[PAIRS];
  UNROLLED for (int pair = 0; pair < PAIRS; pair++) products[pair] = 0;
  uint2 input_sum = 0;
  uint steps = steps_in(work.end - work.begin);
  for (uint done = 1; done <= steps; done++, next += STEP_STRIDE) {
    input_sum += stage_step(stage, next[0], next[1]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (has_pairs(i, j, j + COLUMNS)) multiply_step(stage, row, column, by_real, by_imag);
    if (done % (ROUND_TIMES / STEP_TIMES) == 0 || done == steps)
      UNROLLED for (int pair = 0; pair < PAIRS; pair++) {
        uint2 r = halves(by_real[pair]), m = halves(by_imag[pair]);
        products[pair] += (uint2)(r.x + m.y, r.y - m.x);
        by_real[pair] = by_imag[pair] = 0;
      }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  input_sums[item] = input_sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL_BY(1) for (int pair = 0; pair < PAIRS; pair++) {
    emit(&call, &work, i + pair % ROWS, j + pair / ROWS,
         remove_offsets(products[pair], input_sums[row + pair % ROWS],
                        input_sums[TILE + column + pair / ROWS], steps * STEP_TIMES));
  }
}
