/* The 1-bit kernel. It follows tile.inc, and these:
 *
 *   COUNT_TARGET           the attribute of the instruction set, or nothing
 *   count_bits(words)      counts that may be added up, as words, COUNT_STEPS times
 *   finish_counts(words)   the number of bits in each lane, from such a sum
 *
 * A sample (a, b) meets its weight (c, d) as (c, -d) for the real part and as (d, c) for the
 * imaginary one. Each is then a sum of products of signs: their number, less twice those that
 * differ. */

static void expand_bits(const word32 *row, int64_t steps, word32 *forms) {
  const word32 real_bits = 0x55555555;
  for (int64_t step = 0; step < steps; step++, forms += 2 * TILE_BEAMS) {
    forms[0] = row[step] ^ ~real_bits;
    forms[1] = (row[step] & real_bits) << 1 | (row[step] >> 1 & real_bits);
  }
}

COUNT_TARGET static void multiply_bits(const chunk_product *given) {
  const chunk_product product = *given;
  /* A receiver that pads a word is -1 - i on both sides, which adds 2i. */
  const word32 agreeing[2] = {(word32)(32 * product.steps), (word32)(2 * product.receivers)};
  for (int64_t time = 0; time < product.times; time += TILE_TIMES) {
    const word32 *w = product.weights;
    for (int64_t tile = 0; tile < product.tiles; tile++)
      for (int64_t first = 0; first < product.steps; first += COUNT_STEPS) {
        words counts[TILE_BEAMS][2][VECTORS] = {0};
        int64_t end = min64(first + COUNT_STEPS, product.steps);
        for (int64_t step = first; step < end; step++, w += 2 * TILE_BEAMS) {
          const words *x = (const words *)&product.panel[step][time];
          EACH_SUM(b, part, v) counts[b][part][v] += count_bits(x[v] ^ w[2 * b + part]);
        }
        EACH_SUM(b, part, v) {
          words sum = (first ? 0 : agreeing[part]) - 2 * finish_counts(counts[b][part][v]);
          put_whole_sum(tile_sum(&product, tile, time, b, part, v), sum, product.add || first);
        }
      }
  }
}
