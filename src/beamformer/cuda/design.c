#include "beamformer/cuda/design.h"

#include "core/integers.h"

#include <inttypes.h>

/* 16 tiles of time by 8 of beams are about as many as a GPU has under way. */
enum { MOST_BAND_PAIRS = 8 };

/* Beyond 128 fp16 receivers, the products take longer than storing their voltages. */
enum { MOST_GATHERING_ROW_BYTES = 512 };

static const int64_t MOST_BATCH_BYTES = INT64_C(1) << 31;

static void choose_operands(const beamformer_problem *problem, beam_design *design) {
  design->operands = problem->precision == RYLE_CI1     ? OPERANDS_BITS
                     : problem->precision == RYLE_CI8   ? OPERANDS_INT8
                     : problem->precision == RYLE_CBF16 ? OPERANDS_BFLOAT
                                                        : OPERANDS_HALF;
  design->operand_bits = has_exact_sums(problem) ? ryle_type_bits(problem->precision) : 16;
  design->packed_row_bytes = round_up(divide_up(problem->receivers * design->operand_bits, 4), 32);
}

/* Whether operands.cuh turns such samples into operands as it loads them. */
static bool is_readable(const sample_buffer *samples, int operands) {
  const sample_format *format = &samples->format;
  bool plain = !format->imag_first && !format->high_first,
       twos = format->coding == CODING_TWOS_COMPLEMENT;
  bool narrow_integers = format->bits == 4 ? twos || format->coding == CODING_OFFSET
                                           : format->bits == 8 && twos && plain;
  if (!has_paired_parts(samples)) return false;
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

/* An axis's constant stride in bytes, if the copy engine can take it, or else 0. */
static int64_t copy_stride(const sample_buffer *samples, ryle_axis axis, int64_t length) {
  if (length == 1) return 16; /* never used, but it must be valid */
  int64_t bits = constant_stride(samples, axis) * samples->format.bits;
  return bits % 128 ? 0 : bits / 8;
}

static bool describe_blocked(const beamformer_problem *problem, cuda_tensor *tensor) {
  const sample_buffer *samples = &problem->samples;
  int bits = samples->format.bits, row = 32 * (int)problem->polarizations;
  int64_t blocks = divide_up(problem->times, 128 / bits);
  if (bits == 1 || !is_blocked(samples)) return false;
  *tensor = (cuda_tensor){
      .sizes = {row, problem->receivers, blocks, problem->channels},
      .strides = {row, blocks > 1 ? axis_offset(samples, RYLE_TIME, 128 / bits) * bits / 8 : 16,
                  copy_stride(samples, RYLE_CHANNEL, problem->channels)}};
  return true;
}

static bool describe_rows(const beamformer_problem *problem, cuda_tensor *tensor) {
  const sample_buffer *samples = &problem->samples;
  int64_t row_bits = 2 * problem->receivers * samples->format.bits;
  *tensor = (cuda_tensor){
      .sizes = {row_bits / 8, problem->times, problem->polarizations, problem->channels},
      .strides = {copy_stride(samples, RYLE_TIME, problem->times),
                  copy_stride(samples, RYLE_POL, problem->polarizations),
                  copy_stride(samples, RYLE_CHANNEL, problem->channels)}};
  return constant_stride(samples, RYLE_RECEIVER) == 2 && row_bits % 128 == 0 &&
         tensor->strides[0] && tensor->strides[1] && tensor->strides[2];
}

static void choose_storage(const beamformer_problem *problem, beam_design *design) {
  const sample_buffer *samples = &problem->samples;
  cuda_tensor *tensor = &design->samples;
  int pols = (int)problem->polarizations;
  bool readable = is_readable(samples, design->operands);
  design->blocked = readable && describe_blocked(problem, tensor);
  design->repacks = !design->blocked && !(readable && describe_rows(problem, tensor));
  design->stored_bits = design->repacks ? design->operand_bits : samples->format.bits;
  int64_t row = design->packed_row_bytes;
  design->batch_channels = problem->channels;
  if (design->repacks) {
    int64_t series_bytes = row * problem->times;
    int64_t most = max64(MOST_BATCH_BYTES / (series_bytes * pols), 1);
    design->batch_channels = divide_up(problem->channels, divide_up(problem->channels, most));
    *tensor = (cuda_tensor){.sizes = {row, problem->times, pols, design->batch_channels},
                            .strides = {row, series_bytes, series_bytes * pols}};
  }
  int receivers = 4 * STAGE_ROW_BYTES / design->operand_bits;
  tensor->box[0] = tensor->swizzle_bytes =
      design->blocked ? 32 * pols : receivers * design->stored_bits / 4;
  tensor->box[1] = design->blocked ? receivers : TILE_TIMES;
  tensor->box[2] = design->blocked ? TILE_TIMES * design->stored_bits / 128 : pols;
  tensor->box[3] = 1;
  design->receivers_close =
      problem->receivers > 1 && (problem->times == 1 || axis_offset(samples, RYLE_RECEIVER, 1) <
                                                            axis_offset(samples, RYLE_TIME, 1));
  design->sample_chunk_words = design->receivers_close && design->operand_bits == 1 ? 1 : 4;
}

static void choose_tiles(const beamformer_problem *problem, int most_columns, beam_design *design) {
  int pols = (int)problem->polarizations;
  design->columns = 32;
  while (design->columns < problem->beams && 2 * design->columns * pols <= most_columns)
    design->columns *= 2;
  design->beam_tiles = divide_up(problem->beams, design->columns);
  int64_t pairs = divide_up(problem->times, INT64_C(2) * TILE_TIMES);
  design->bands = divide_up(pairs, MOST_BAND_PAIRS);
  design->band_pairs = divide_up(pairs, design->bands);
  design->tiles =
      design->batch_channels * design->bands * design->beam_tiles * 2 * design->band_pairs;
  const int *box = design->samples.box;
  design->stage_bytes = box[0] * box[1] * box[2] + pols * design->columns * STAGE_ROW_BYTES;
  design->summed = min64(problem->integration & -problem->integration, TILE_TIMES / 2);
}

/* Whether the parts of times 2 n and 2 n + 1 are four adjacent values, aligned as a whole. */
static bool has_adjacent_times(const sample_buffer *buffer) {
  bool found = false;
  for (int i = buffer->layout.rank - 1; i >= 0; i--) {
    const ryle_dimension *dimension = &buffer->layout.dimensions[i];
    if (dimension->axis == RYLE_PART || dimension->length == 1) continue;
    if (dimension->axis == RYLE_TIME && !found) {
      found = true;
      if (dimension->stride != 2 ||
          (dimension->length % 2 && dimension->length < buffer->shape.times))
        return false;
    } else if (dimension->stride % 4) {
      return false;
    }
  }
  return found && buffer->imag_offset == 1;
}

static void define_design(const beamformer_problem *problem, beam_design *design) {
  const sample_format *format = &problem->samples.format;
  const cuda_tensor *stored = &design->samples;
  sample_format precision = {0};
  sample_format_from((ryle_format){.type = problem->precision}, &precision);
  const struct {
    const char *name;
    int64_t value;
  } integers[] = {
      {"RECEIVERS", problem->receivers},
      {"POLS", problem->polarizations},
      {"CHANNELS", problem->channels},
      {"BATCH_CHANNELS", design->batch_channels},
      {"TIMES", problem->times},
      {"BEAMS", problem->beams},
      {"OPERANDS", design->operands},
      {"OPERAND_BITS", design->operand_bits},
      {"WEIGHT_ROUNDING", precision.coding},
      {"PACKED_ROW_BYTES", design->packed_row_bytes},
      {"REPACKS", design->repacks},
      {"BLOCKED", design->blocked},
      {"STORED_BITS", design->stored_bits},
      {"STORED_CODING", format->coding},
      {"NIBBLES_SWAPPED", format->imag_first != format->high_first},
      {"SAMPLE_RECEIVERS_CLOSE", design->receivers_close},
      {"SAMPLE_CHUNK_WORDS", design->sample_chunk_words},
      {"COLUMNS", design->columns},
      {"BEAM_TILES", design->beam_tiles},
      {"BANDS", design->bands},
      {"BAND_PAIRS", design->band_pairs},
      {"TILES", design->tiles},
      {"DETECTS", problem->detection != RYLE_VOLTAGES},
      {"PARAMETERS", problem->parameters},
      {"GATHERS_ROWS", design->gathers_rows},
      {"SUMMED", design->summed},
      {"SUMS", problem->sums},
      {"EXACT_OUTPUT", problem->output_type == RYLE_CI32},
      {"ADJACENT_TIMES", has_adjacent_times(&problem->voltages)},
  };
  kernel_constants *constants = &design->constants;
  for (int i = 0; i < COUNT_OF(integers); i++)
    define_integer(constants, integers[i].name, integers[i].value);
  define_text(constants, "SUM_TYPE", has_exact_sums(problem) ? "int" : "float");
  define_text(constants, "STORED_SIZES", "%" PRId64 ", %" PRId64 ", %" PRId64, stored->sizes[0],
              stored->sizes[1], stored->sizes[2]);
  define_text(constants, "STORED_STRIDES", "%" PRId64 ", %" PRId64 ", %" PRId64, stored->strides[0],
              stored->strides[1], stored->strides[2]);
  define_buffer(constants, "SAMPLE", &problem->samples);
  define_buffer(constants, "WEIGHT", &problem->weights);
  if (problem->detection == RYLE_VOLTAGES) define_buffer(constants, "OUTPUT", &problem->voltages);
}

void design_beamformer(const beamformer_problem *problem, int most_columns, beam_design *design) {
  *design = (beam_design){0};
  choose_operands(problem, design);
  choose_storage(problem, design);
  choose_tiles(problem, most_columns, design);
  design->gathers_rows = problem->detection == RYLE_VOLTAGES &&
                         problem->voltages.format.bits == 32 &&
                         has_adjacent_times(&problem->voltages) &&
                         design->packed_row_bytes <= MOST_GATHERING_ROW_BYTES;
  define_design(problem, design);
}
