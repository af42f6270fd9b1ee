/* NVIDIA's tensor cores, through PTX. Each warp sums 32 x 32 pairs, with operands that it loads
 * straight from the repacked samples, as 8-bit integers or as fp16:
 *
 *   real = Re a Re b + Im a Im b        imag = Im a Re b + Re a (-Im b)
 *
 * -128 has no negative, so integers use ~b = -b - 1, and a product with ones adds Re a back. */
#include "correlator/opencl/call.cl"
#include "correlator/opencl/output.cl"
#include "correlator/opencl/repack.cl"

#define WARP_SIDE 32
#define ROWS (WARP_SIDE / 16) /* of one instruction's 16 x 8 pairs */
#define COLUMNS (WARP_SIDE / 8)
#define BLOCKS (ROWS * COLUMNS)

/* Tensor cores truncate float sums, so those move to ordinary ones this often. */
#define ROUND_TIMES 256

#if TILE != 2 * WARP_SIDE || ITEMS != 128 || STEP_VECTORS != 4
#error "four warps make up the tile, and four lanes hold one input's step"
#endif

#if SAMPLE_INTEGER
typedef int4 fragment;
#define INSTRUCTION "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
#define SUM "+r"
#define NEGATION 0xffffffffu
#else
typedef float4 fragment;
#define INSTRUCTION "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#define SUM "+f"
#define NEGATION 0x80008000u
#endif

/* A vector is one lane's share of a step: the real parts in .lo, the imaginary ones in .hi. The
 * instruction numbers the times in another way, but in the same one for both operands. */
FUNCTION uint4 pack(const float2 *samples) {
  uint words[4] = {0};
  UNROLLED for (int t = 0; t < VECTOR_TIMES; t++) {
#if SAMPLE_INTEGER
    int2 codes = convert_int2(samples[t]) & 0xff;
    words[t / 4] |= (uint)codes.x << t % 4 * 8;
    words[2 + t / 4] |= (uint)codes.y << t % 4 * 8;
#else
    ushort2 codes;
    vstore_half2(samples[t], 0, (private half *)&codes);
    words[t / 2] |= (uint)codes.x << t % 2 * 16;
    words[2 + t / 2] |= (uint)codes.y << t % 2 * 16;
#endif
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

/* Lane l gives row l / 4 as `upper`, row l / 4 + 8 as `lower`, and column l / 4. It gets the sums
 * of columns 2 (l % 4) and the next: in .lo for its upper row, in .hi for its lower one. */
FUNCTION fragment multiply_add(uint2 upper, uint2 lower, uint2 column, fragment sums) {
  PARTIAL x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  __asm__ volatile(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : SUM(x), SUM(y), SUM(z), SUM(w)
                   : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x),
                     "r"(column.y));
  return (fragment)(x, y, z, w);
}

typedef struct {
  fragment real[BLOCKS], imag[BLOCKS];
  fragment row_sums[ROWS];
} warp_sums;

typedef struct {
  uint4 a[2 * ROWS], b[COLUMNS];
} step_operands;

FUNCTION step_operands load_step(const call_arguments *call, const tile_work *work, uint i, uint j,
                                 uint step) {
  uint lane = get_local_id(0) % 32;
  long offset = (long)step * STEP_STRIDE + lane % 4;
  step_operands operands;
  UNROLLED for (int n = 0; n < WARP_SIDE / 8; n++) {
    operands.a[n] = first_vectors(call, work, i + 8 * n + lane / 4)[offset];
    operands.b[n] = first_vectors(call, work, j + 8 * n + lane / 4)[offset];
  }
  return operands;
}

FUNCTION void multiply_step(const step_operands *operands, warp_sums *sums) {
  UNROLLED for (int n = 0; n < BLOCKS; n++) {
    uint4 upper = operands->a[n / COLUMNS * 2], lower = operands->a[n / COLUMNS * 2 + 1];
    uint4 b = operands->b[n % COLUMNS];
    sums->real[n] = multiply_add(upper.lo, lower.lo, b.lo, sums->real[n]);
    sums->imag[n] = multiply_add(upper.lo, lower.lo, b.hi ^ NEGATION, sums->imag[n]);
    sums->real[n] = multiply_add(upper.hi, lower.hi, b.hi, sums->real[n]);
    sums->imag[n] = multiply_add(upper.hi, lower.hi, b.lo, sums->imag[n]);
    if (SAMPLE_INTEGER && n % COLUMNS == 0)
      sums->row_sums[n / COLUMNS] =
          multiply_add(upper.lo, lower.lo, (uint2)(0x01010101), sums->row_sums[n / COLUMNS]);
  }
}

FUNCTION void move_sums(warp_sums *from, warp_sums *to) {
  UNROLLED for (int n = 0; n < BLOCKS; n++) {
    to->real[n] += from->real[n];
    to->imag[n] += from->imag[n] + from->row_sums[n / COLUMNS];
    from->real[n] = from->imag[n] = 0;
  }
}

KERNEL correlate(PARAMETERS) {
  const call_arguments call = ARGUMENTS;
  const tile_work work = work_of_group(&call);
  uint warp = get_local_id(0) / 32, lane = get_local_id(0) % 32;
  uint i = work.first_i + warp % 2 * WARP_SIDE, j = work.first_j + warp / 2 * WARP_SIDE;
  if (!has_pairs(i, j, j + WARP_SIDE)) return;

  warp_sums sums = {{0}}, totals = {{0}};
  uint steps = steps_in(work.end - work.begin);
  step_operands next = load_step(&call, &work, i, j, 0);
  for (uint done = 1; done <= steps; done++) {
    step_operands operands = next;
    next = load_step(&call, &work, i, j, min(done, steps - 1));
    multiply_step(&operands, &sums);
    if (!SAMPLE_INTEGER && done % (ROUND_TIMES / STEP_TIMES) == 0) move_sums(&sums, &totals);
  }
  move_sums(&sums, &totals);

  UNROLLED for (int n = 0; n < BLOCKS; n++) {
    uint row = i + n / COLUMNS * 16 + lane / 4, column = j + n % COLUMNS * 8 + lane % 4 * 2;
    fragment real = totals.real[n], imag = totals.imag[n];
    emit(&call, &work, row, column, (partial_sum){real.x, imag.x});
    emit(&call, &work, row, column + 1, (partial_sum){real.y, imag.y});
    emit(&call, &work, row + 8, column, (partial_sum){real.z, imag.z});
    emit(&call, &work, row + 8, column + 1, (partial_sum){real.w, imag.w});
  }
}
