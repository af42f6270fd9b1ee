/* From the sums of a span to the visibilities, and the counts. */

/* A whole call's sum, and the type of the output. */
#if SAMPLE_INTEGER
typedef long total_t;
#else
typedef float total_t;
#endif

#if SUM_INTEGER && SUM_BITS == 32
typedef int sum_t;
#elif SUM_INTEGER
typedef long sum_t;
#elif SUM_BITS == 32
typedef float sum_t;
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double sum_t;
#endif

typedef struct {
  sum_t real, imag;
} __attribute__((aligned(2 * sizeof(sum_t)))) visibility;

enum { TRIANGLE, MATRIX, PARALLEL };

/* Where a channel holds the sum of x[i] conj(x[j]), or -1 if it does not. */
FUNCTION int visibility_index(uint i, uint j) {
  if (PRODUCTS == MATRIX) return CONJUGATION ? j * INPUTS + i : i * INPUTS + j;
  uint lo = (CONJUGATION ? j : i) / POLS, hi = (CONJUGATION ? i : j) / POLS;
  uint baseline = hi * (hi + 1) / 2 + lo;
  if (lo > hi) return -1;
  if (PRODUCTS == PARALLEL) return i % POLS == j % POLS ? baseline * POLS + i % POLS : -1;
  return (baseline * POLS + i % POLS) * POLS + j % POLS;
}

FUNCTION sum_t add_sums(const call_arguments *call, sum_t old, sum_t more) {
#if SUM_INTEGER
  sum_t sum = (ulong)old + (ulong)more;
  if (((sum ^ old) & (sum ^ more)) < 0) *call->overflowed = 1;
  return sum;
#else
  return old + more;
#endif
}

FUNCTION void store_visibility(const call_arguments *call, uint channel, int index, sum_t real,
                               sum_t imag) {
  if (index < 0) return;
  global visibility *place =
      (global visibility *)call->visibilities + (long)channel * VISIBILITIES + index;
  visibility value = {real, imag};
  if (call->add) {
    visibility old = *place;
    value.real = add_sums(call, old.real, real);
    value.imag = add_sums(call, old.imag, imag);
  }
  *place = value;
}

FUNCTION void store_pair(const call_arguments *call, uint channel, uint i, uint j, total_t real,
                         total_t imag) {
  /* Fused multiply-adds leave a rounding error where the imaginary part cancels. */
  store_visibility(call, channel, visibility_index(i, j), real, i == j ? 0 : imag);
  if (i != j) store_visibility(call, channel, visibility_index(j, i), real, -imag);
}

FUNCTION global partial_sum *partial_of(const call_arguments *call, uint span, uint channel, uint i,
                                        uint j) {
  const long pairs = INPUTS * (INPUTS + 1) / 2;
  return call->partials + ((long)span * CHANNELS + channel) * pairs + j * (j + 1) / 2 + i;
}

/* Takes a span's sum of x[i] conj(x[j]). It ignores the pairs that only fill up a tile. */
FUNCTION void emit(const call_arguments *call, const tile_work *work, uint i, uint j,
                   partial_sum sum) {
  if (i > j || j >= INPUTS) return;
  if (SPANS > 1)
    *partial_of(call, work->span, work->channel, i, j) = sum;
  else
    store_pair(call, work->channel, i, j, sum.real, sum.imag);
}

/* The kernels below give each channel whole work-groups, with one item for each (i, j). */
#define SQUARE_GROUPS ((INPUTS * INPUTS + ITEMS - 1) / ITEMS)

FUNCTION bool pair_of_item(uint *channel, uint *i, uint *j) {
  uint pair = get_group_id(0) % SQUARE_GROUPS * ITEMS + get_local_id(0);
  *channel = get_group_id(0) / SQUARE_GROUPS;
  *i = pair % INPUTS;
  *j = pair / INPUTS;
  return *i <= *j && *j < INPUTS;
}

#if SPANS > 1
/* Kahan's summation, so that the error of floats does not grow with the number of spans. */
FUNCTION void add_compensated(total_t *total, total_t *excess, total_t term) {
  total_t corrected = term - *excess, sum = *total + corrected;
#if !SAMPLE_INTEGER
  *excess = isfinite(sum) ? (sum - *total) - corrected : 0.0f;
#endif
  *total = sum;
}

KERNEL add_spans(PARAMETERS) {
  const call_arguments call = ARGUMENTS;
  uint channel, i, j;
  if (!pair_of_item(&channel, &i, &j)) return;
  total_t real = 0, imag = 0, real_excess = 0, imag_excess = 0;
  for (uint span = 0; span * SPAN_TIMES < call.times; span++) {
    partial_sum sum = *partial_of(&call, span, channel, i, j);
    add_compensated(&real, &real_excess, sum.real);
    add_compensated(&imag, &imag_excess, sum.imag);
  }
  store_pair(&call, channel, i, j, real, imag);
}
#endif

FUNCTION void store_count(const call_arguments *call, uint flag_group, int index, long valid) {
  if (index < 0) return;
  global long *place = call->counts + (long)flag_group * VISIBILITIES + index;
  *place = (call->add ? *place : 0) + valid;
}

KERNEL count(PARAMETERS) {
  const call_arguments call = ARGUMENTS;
  uint flag_group, i, j, valid = call.times;
  if (!pair_of_item(&flag_group, &i, &j)) return;
#if FLAG_TIMES
  uint end = call.first_time + call.times;
  for (uint block = call.first_time / FLAG_TIMES; call.flags && block * FLAG_TIMES < end; block++)
    if (is_flagged(&call, flag_group, i, block) || is_flagged(&call, flag_group, j, block))
      valid -= min((block + 1) * FLAG_TIMES, end) - max(block * FLAG_TIMES, call.first_time);
#endif
  store_count(&call, flag_group, visibility_index(i, j), valid);
  if (i != j) store_count(&call, flag_group, visibility_index(j, i), valid);
}
