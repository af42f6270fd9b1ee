/* What the kernels in the compiler's vector types share. The file that includes it defines:
 *
 *   VECTOR_BYTES   of a register
 *   VECTORS        of a tile, which takes 8 VECTORS registers
 *   TARGET         the attribute of the instruction set, or nothing */

enum { LANES = VECTOR_BYTES / 4, TILE_TIMES = VECTORS * LANES };

typedef float floats __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES), may_alias));

#define INLINED TARGET static inline __attribute__((always_inline))

#define EACH_SUM(beam, part, v)                                                                    \
  UNROLLED for (int64_t beam = 0; (beam) < TILE_BEAMS; (beam)++)                                   \
      UNROLLED for (int64_t part = 0; (part) < 2; (part)++)                                        \
          UNROLLED for (int64_t v = 0; (v) < VECTORS; (v)++)

/* Vector v of a tile's sums. */
INLINED words *tile_sum(const chunk_product *product, int64_t tile, int64_t time, int64_t beam,
                        int64_t part, int64_t v) {
  return (words *)&product->sums[tile * TILE_BEAMS + beam].parts[part][time] + v;
}

/* Unsigned, since a sum on its way may wrap. */
INLINED void put_whole_sum(words *sum, words value, bool add) {
  if (add) value += *sum;
  *sum = value;
}
