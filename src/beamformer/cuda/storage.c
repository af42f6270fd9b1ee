/* How the main kernel finds the samples: as the caller has them, or packed into rows of operands.
 */
#include "beamformer/cuda/design.h"
#include "core/integers.h"

static const int64_t MOST_BATCH_BYTES = INT64_C(1) << 31;

/* Whether operands.cuh turns such samples into operands as it loads them. */
static bool is_readable(const sample_format *format, int operands) {
  bool plain = !format->imag_first && !format->high_first,
       twos = format->coding == CODING_TWOS_COMPLEMENT;
  bool narrow_integers = format->bits == 4 ? twos || format->coding == CODING_OFFSET
                                           : format->bits == 8 && twos && plain;
  switch (operands) {
  case OPERANDS_BITS: return plain && format->bits == 1 && format->coding == CODING_OFFSET;
  case OPERANDS_INT8: return narrow_integers;
  case OPERANDS_BFLOAT: return plain && format->coding == CODING_BF16;
  default:
    return narrow_integers ||
           (plain && (format->coding == CODING_F16 || format->coding == CODING_E4M3 ||
                      format->coding == CODING_E5M2));
  }
}

static bool reads_in_place(const beamformer_problem *problem, int operands,
                           sample_arrangement *stored) {
  const sample_format *format = &problem->samples.format;
  if (!is_readable(format, operands) || !find_arrangement(&problem->samples, stored)) return false;
  if (stored->kind == ARRANGED_INPUTS && problem->polarizations == 1)
    stored->kind = ARRANGED_RECEIVERS;
  if (format->bits == 1 && stored->kind != ARRANGED_RECEIVERS) return false;
  if (stored->kind != ARRANGED_INPUTS && stored->kind != ARRANGED_RECEIVERS) return true;
  /* What follows a row's last receiver would be summed too. */
  int64_t pols = stored->kind == ARRANGED_INPUTS ? 2 : 1;
  return problem->receivers * pols * format->bits % 64 == 0;
}

/* Its box is one piece of a stage, as stage.cuh has them. */
static cuda_tensor describe_stored(const beamformer_problem *problem, const beam_design *design) {
  const sample_arrangement *stored = &design->stored;
  int pols = (int)problem->polarizations, bits = design->stored_bits;
  int receivers = 4 * STAGE_ROW_BYTES / design->operand_bits;
  int adjoining = stored->kind == ARRANGED_TIME_POLS || stored->kind == ARRANGED_INPUTS ? 2 : 1;
  int64_t channels = design->batch_channels;
  if (stored->kind == ARRANGED_BLOCKS)
    return (cuda_tensor){.sizes = {32 * problem->polarizations, problem->receivers,
                                   divide_up(problem->times, 128 / bits), channels},
                         .strides = {32 * problem->polarizations, stored->time, stored->channel},
                         .box = {32 * pols, receivers, TILE_TIMES * bits / 128, 1}};
  int64_t pol_stride = pols > adjoining ? stored->pol : 16;
  if (stored->kind == ARRANGED_TIMES || stored->kind == ARRANGED_TIME_POLS)
    return (cuda_tensor){.sizes = {problem->times * adjoining * bits / 4, pols / adjoining,
                                   problem->receivers, channels},
                         .strides = {pol_stride, stored->receiver, stored->channel},
                         .box = {128, pols / adjoining, receivers, 1}};
  int64_t row_bytes =
      design->repacks ? design->packed_row_bytes : problem->receivers * adjoining * bits / 4;
  return (cuda_tensor){
      .sizes = {row_bytes, problem->times, pols / adjoining, channels},
      .strides = {stored->time, pol_stride, stored->channel},
      .box = {(int)min64(receivers * adjoining * bits / 4, 128), TILE_TIMES, pols / adjoining, 1}};
}

void choose_storage(const beamformer_problem *problem, beam_design *design) {
  const sample_buffer *samples = &problem->samples;
  design->repacks = !reads_in_place(problem, design->operands, &design->stored);
  design->stored_bits = design->repacks ? design->operand_bits : samples->format.bits;
  design->batch_channels = problem->channels;
  if (design->repacks) {
    int64_t row = design->packed_row_bytes, series = row * problem->times;
    design->stored = (sample_arrangement){.kind = ARRANGED_RECEIVERS,
                                          .time = row,
                                          .pol = series,
                                          .channel = series * problem->polarizations};
    int64_t most = max64(MOST_BATCH_BYTES / design->stored.channel, 1);
    design->batch_channels = divide_up(problem->channels, divide_up(problem->channels, most));
  }
  design->samples = describe_stored(problem, design);
  design->samples.swizzle_bytes = design->samples.box[0];
  int kind = design->stored.kind;
  int aligned_bytes = kind == ARRANGED_BLOCKS      ? 32
                      : kind == ARRANGED_TIMES     ? 16
                      : kind == ARRANGED_TIME_POLS ? 8
                                                   : 0;
  design->aligned_times = (int)max64(4 * aligned_bytes / design->stored_bits, 1);
  design->receivers_close =
      problem->receivers > 1 && (problem->times == 1 || axis_offset(samples, RYLE_RECEIVER, 1) <
                                                            axis_offset(samples, RYLE_TIME, 1));
  design->sample_chunk_words = design->receivers_close && design->operand_bits == 1 ? 1 : 4;
}
