/* Counts of valid samples: one bit a flag, and a population count for each pair of inputs. */
#include "correlator/cpu/block.h"

enum { WORDS = 8, MASK_BITS = 64 * WORDS };

typedef struct {
  uint64_t words[WORDS];
} valid_mask;

static void make_masks(const correlator_problem *problem, const uint8_t *flags, input_run inputs,
                       int64_t first, int64_t count, valid_mask *masks) {
  for (int64_t i = 0; i < inputs.count; i++) {
    const uint8_t *row = flag_row(problem, flags, inputs, i) + first;
    for (int64_t w = 0; w < WORDS; w++) {
      uint64_t word = 0;
      for (int64_t k = 64 * w; k < min64(count, 64 * w + 64); k++) word = 2 * word + !row[k];
      masks[i].words[w] = word;
    }
  }
}

#ifdef __x86_64__
__attribute__((target_clones("popcnt", "default")))
#endif
static void
add_overlaps(const product_block *block, const valid_mask *rows, const valid_mask *columns,
             int64_t words, int64_t weight) {
  for (int64_t j = 0; j < block->rows.count; j++)
    for (int64_t i = 0; i < needed_columns(block, j); i++) {
      int64_t both = 0;
      for (int64_t w = 0; w < words; w++)
        both += __builtin_popcountll(rows[j].words[w] & columns[i].words[w]);
      block->sums[j * block->stride + i].real += (double)(both * weight);
    }
}

void count_valid(const correlator_problem *problem, const ryle_correlator_args *args,
                 const product_block *block) {
  if (!args->flags) {
    for (int64_t j = 0; j < block->rows.count; j++)
      for (int64_t i = 0; i < needed_columns(block, j); i++)
        block->sums[j * block->stride + i].real += (double)args->times;
    return;
  }
  valid_mask rows[MOST_RUN_INPUTS], columns[MOST_RUN_INPUTS];
  int64_t length = problem->flag_times, end = args->first_time + args->times;
  for (int64_t time = args->first_time; time < end;) {
    /* A flag that the range cuts short is taken alone, with a weight of its own. */
    int64_t weight = min64(length - time % length, end - time);
    int64_t count = weight < length ? 1 : min64((end - time) / length, MASK_BITS);
    make_masks(problem, args->flags, block->rows, time / length, count, rows);
    if (!is_diagonal(block))
      make_masks(problem, args->flags, block->columns, time / length, count, columns);
    add_overlaps(block, rows, is_diagonal(block) ? rows : columns, divide_up(count, 64), weight);
    time += count * weight;
  }
}
