/* One CPU variant. Its file defines VARIANT, NAME, LACKS, TARGET, VECTOR_BYTES, and two functions
 * that load a vector from values of half the size: WIDEN_BYTES and WIDEN_SHORTS. */

typedef int16_t shorts __attribute__((vector_size(VECTOR_BYTES), aligned(2), may_alias));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

enum {
  SHORTS = VECTOR_BYTES / 2,
  WORDS = VECTOR_BYTES / 4,
  VECTORS = RUN_TIMES / SHORTS < 8 ? RUN_TIMES / SHORTS : 8, /* that are summed in registers */
};

TARGET static void add_channels(const signed char *const *channels, const int *starts, int count,
                                int length, int times, int16_t *sums) {
  for (int t = 0; t < times; t += VECTORS * SHORTS) {
    shorts sum[VECTORS] = {0};
    for (int channel = 0; channel < count; channel++) {
      int start = starts[channel] + t;
      const signed char *from = channels[channel] + (start < length ? start : start - length);
      UNROLLED for (int i = 0; i < VECTORS; i++) sum[i] += (shorts)WIDEN_BYTES(from + i * SHORTS);
    }
    UNROLLED for (int i = 0; i < VECTORS; i++)((shorts *)(sums + t))[i] = sum[i];
  }
}

TARGET static void add_rows(const int16_t *const *rows, int count, int times, bool adding,
                            unsigned *sums) {
  for (int t = 0; t < times; t += VECTORS * SHORTS) {
    shorts sum[VECTORS] = {0};
    for (int row = 0; row < count; row++)
      UNROLLED for (int i = 0; i < VECTORS; i++) sum[i] += ((const shorts *)(rows[row] + t))[i];
    int16_t narrow[VECTORS * SHORTS];
    UNROLLED for (int i = 0; i < VECTORS; i++)((shorts *)narrow)[i] = sum[i];
    words *to = (words *)(sums + t);
    UNROLLED for (int i = 0; i < 2 * VECTORS; i++) {
      words wide = (words)WIDEN_SHORTS(narrow + i * WORDS);
      if (adding) wide += to[i];
      to[i] = wide;
    }
  }
}

/* Whether a boxcar of the segment may pass the threshold. Few do, and integers tell quickly. */
TARGET static inline bool may_pass(const search_series *series, const boxcar_scales *scales,
                                   int widths, int start) {
  const unsigned *sums = series->sums + start;
  unsigned baseline = (unsigned)(int)floorf(baseline_at(series, start));
  words room = {0}; /* its sign is set where a boxcar is over its limit */
  UNROLLED for (int index = 0; index < NARROW_WIDTHS; index++) {
    int width = boxcar_width(index);
    unsigned limit = (unsigned)scales->limits[index] + (unsigned)width * baseline;
    UNROLLED for (int t = 0; t < SEGMENT; t += WORDS) room |=
        limit + *(const words *)(sums + t - width) - *(const words *)(sums + t);
  }
  unsigned signs = 0;
  for (int i = 0; i < WORDS; i++) signs |= room[i];
  UNROLLED for (int index = NARROW_WIDTHS; index < WIDTHS; index++) {
    if (index >= widths) break;
    for (int last = STRIDE - 1; last < SEGMENT; last += STRIDE)
      signs |= (unsigned)scales->limits[index] + sums[last - boxcar_width(index)] - sums[last];
  }
  return signs >> 31;
}

TARGET static void search(const search_call *call, const search_ring *ring,
                          const search_series *series, const boxcar_scales *scales) {
  for (int start = series->first > 0 ? series->first & -SEGMENT : 0; start < series->end;
       start += SEGMENT)
    if (may_pass(series, scales, ring->widths, start))
      search_segment(call, ring, series, scales, start);
}

static ryle_status create(ryle_device *device, const search_problem *problem, void **state,
                          int64_t *held_bytes) {
  static const search_loops loops = {add_channels, add_rows, search};
  return cpu_searcher_create(device, problem, &loops, state, held_bytes);
}

const searcher_variant VARIANT = {
    .traits = {.name = NAME, .kind = RYLE_CPU, .lacks = LACKS},
    .create = create,
    .destroy = cpu_searcher_destroy,
    .run = cpu_searcher_run,
};
