/* The cleaner's public functions. */
#include "cleaner/problem.h"
#include "core/block.h"
#include "core/integers.h"

#include <ryle/cleaner.h>

#include <stdlib.h>

_Static_assert((int)OUTPUT_NOISE == (int)RYLE_CLEAN_NOISE, "kernels cannot see cleaner.h");

static const int64_t MOST_BEAMS = 65535, MOST_CHANNELS = 1 << 20, MOST_TIMES = 1 << 22;

struct ryle_cleaner {
  ryle_device *device;
  const cleaner_variant *variant;
  void *state;
  cleaner_window window; /* its valid_times are those that have come */
  int bytes, products;
  int64_t cleaned_times, held_bytes;
};

static ryle_status check_config(const ryle_cleaner_config *config) {
  if (config->type && config->type != RYLE_F32 && config->type != RYLE_U8)
    return FAIL(RYLE_INVALID, "type is %s; it must be f32 or u8", type_text(config->type));
  TRY(check_range("beams", config->beams, 0, MOST_BEAMS));
  TRY(check_range("products", config->products, 0, 2));
  TRY(check_range("channels", config->channels, 1, MOST_CHANNELS));
  TRY(check_range("beams * channels", config->beams * config->channels, 0, INT32_MAX));
  TRY(check_range("times", config->times, PIECE, MOST_TIMES));
  if (config->times % PIECE == 0) return RYLE_OK;
  return FAIL(RYLE_INVALID, "times is %" PRId64 "; it must be a multiple of %d", config->times,
              PIECE);
}

static ryle_status allocate(ryle_cleaner *cleaner, const bool *masked) {
  cleaner_window *w = &cleaner->window;
  ryle_device *device = cleaner->device;
  int64_t rows = (int64_t)w->beams * w->channels, times = (int64_t)w->beams * w->times;
  int64_t *held = &cleaner->held_bytes;
  TRY(masked ? allocate_copy(device, masked, w->channels, sizeof *masked, &w->masked, held)
             : allocate_zeros(device, w->channels, sizeof *masked, &w->masked, held));
  TRY(allocate_zeros(device, rows * w->times, sizeof *w->values, &w->values, held));
  TRY(allocate_zeros(device, rows * w->times, sizeof *w->gains, &w->gains, held));
  TRY(allocate_zeros(device, rows * w->times / PIECE, sizeof *w->pieces, &w->pieces, held));
  TRY(allocate_zeros(device, rows, sizeof *w->noise, &w->noise, held));
  TRY(allocate_zeros(device, rows, sizeof *w->levels, &w->levels, held));
  TRY(allocate_zeros(device, rows, sizeof *w->past_levels, &w->past_levels, held));
  TRY(allocate_zeros(device, rows, sizeof *w->counters, &w->counters, held));
  TRY(allocate_zeros(device, times, sizeof *w->common, &w->common, held));
  TRY(allocate_zeros(device, times, sizeof *w->common_weights, &w->common_weights, held));
  TRY(allocate_zeros(device, times, sizeof *w->kept, &w->kept, held));
  TRY(allocate_zeros(device, times, sizeof *w->tilts, &w->tilts, held));
  return allocate_zeros(device, w->beams, sizeof *w->any_left_out, &w->any_left_out, held);
}

static ryle_status prepare(ryle_cleaner *cleaner, const ryle_cleaner_config *config) {
  const variant_traits *chosen;
  TRY(check_config(config));
  cleaner->bytes = config->type == RYLE_U8;
  cleaner->products = (int)max64(config->products, 1);
  cleaner->window = (cleaner_window){.beams = (int)max64(config->beams, 1),
                                     .channels = (int)config->channels,
                                     .times = (int)config->times,
                                     .keep_channels = config->keep_channels,
                                     .keep_broadband = config->keep_broadband};
  TRY(choose_variant(&cleaner_variants, cleaner->device, &cleaner->window, config->variant,
                     &chosen));
  TRY(allocate(cleaner, config->masked));
  cleaner->variant = (const cleaner_variant *)chosen;
  if (cleaner->variant->create) TRY(cleaner->variant->create(cleaner->device, &cleaner->state));
  return ryle_stream_finish(cleaner->device, NULL);
}

ryle_status ryle_cleaner_create(ryle_device *device, const ryle_cleaner_config *config,
                                ryle_cleaner **cleaner) {
  ryle_cleaner_config ours;
  TRY(begin_create("cleaner", cleaner, sizeof **cleaner, device, config, &ours, sizeof ours));
  (*cleaner)->device = device;
  ryle_status status = prepare(*cleaner, &ours);
  if (status == RYLE_OK) return RYLE_OK;
  ryle_cleaner_destroy(*cleaner);
  *cleaner = NULL;
  return status;
}

void ryle_cleaner_destroy(ryle_cleaner *cleaner) {
  if (!cleaner) return;
  if (cleaner->variant && cleaner->variant->destroy) cleaner->variant->destroy(cleaner->state);
  const cleaner_window *w = &cleaner->window;
  void *arrays[] = {(void *)w->masked, w->values,      w->gains,       w->pieces, w->noise,
                    w->levels,         w->past_levels, w->counters,    w->common, w->common_weights,
                    w->kept,           w->tilts,       w->any_left_out};
  for (int i = 0; i < COUNT_OF(arrays); i++) ryle_free(cleaner->device, arrays[i]);
  free(cleaner);
}

ryle_status ryle_cleaner_describe(const ryle_cleaner *cleaner, ryle_cleaner_info *info) {
  TRY(check_given("cleaner", cleaner));
  const cleaner_window *window = &cleaner->window;
  ryle_cleaner_info ours = {.variant = cleaner->variant->traits.name,
                            .output_bytes =
                                (int64_t)window->beams * window->channels * window->times,
                            .scratch_bytes = cleaner->held_bytes};
  return give_struct("info", info, &ours, sizeof ours);
}

int64_t ryle_cleaner_room(const ryle_cleaner *cleaner) {
  return cleaner ? cleaner->window.times - cleaner->window.valid_times : 0;
}

static ryle_status clean_window(ryle_cleaner *cleaner, ryle_stream stream, int8_t *output) {
  cleaner_window window = cleaner->window;
  window.output = output;
  window.position = (unsigned)cleaner->cleaned_times;
  cleaner->cleaned_times += window.valid_times;
  cleaner->window.valid_times = 0;
  return cleaner->variant->clean(cleaner->state, stream, window);
}

static power_strides strides_from(ryle_power_strides strides) {
  return (power_strides){strides.beam, strides.product, strides.channel, strides.time};
}

ryle_status ryle_cleaner_run(ryle_cleaner *cleaner, ryle_stream stream,
                             const ryle_cleaner_args *args) {
  ryle_cleaner_args ours;
  TRY(check_given("cleaner", cleaner));
  TRY(take_struct("args", args, &ours, sizeof ours));
  TRY(check_given("powers", ours.powers));
  TRY(check_range("times", ours.times, 1, ryle_cleaner_room(cleaner)));
  TRY(check_finite("scale", ours.scale));
  bool fills = ours.times == ryle_cleaner_room(cleaner);
  if (fills) TRY(check_given("output", ours.output));
  gather_args gather = {.window = cleaner->window,
                        .input = {.powers = ours.powers,
                                  .weights = ours.weights,
                                  .flags = ours.flags,
                                  .strides = strides_from(ours.strides),
                                  .weight_strides = strides_from(ours.weight_strides),
                                  .flag_strides = strides_from(ours.flag_strides),
                                  .bytes = cleaner->bytes,
                                  .products = cleaner->products,
                                  .first_time = cleaner->window.valid_times,
                                  .times = (int)ours.times,
                                  .scale = ours.scale != 0 ? (float)ours.scale : 1}};
  TRY(cleaner->variant->gather(cleaner->state, stream, &gather));
  cleaner->window.valid_times += (int)ours.times;
  return fills ? clean_window(cleaner, stream, ours.output) : RYLE_OK;
}

ryle_status ryle_cleaner_flush(ryle_cleaner *cleaner, ryle_stream stream, int8_t *output,
                               int64_t *times) {
  TRY(check_given("cleaner", cleaner));
  TRY(check_given("output", output));
  TRY(check_given("times", times));
  *times = cleaner->window.valid_times;
  if (!*times) return RYLE_OK;
  gather_args missing = {cleaner->window,
                         {.first_time = (int)*times, .times = (int)ryle_cleaner_room(cleaner)}};
  TRY(cleaner->variant->gather(cleaner->state, stream, &missing));
  return clean_window(cleaner, stream, output);
}

static ryle_cleaner_counters sum_counters(const row_counters *rows, int64_t count, double samples) {
  row_counters sum = {0};
  for (const row_counters *row = rows; row < rows + count; row++)
    sum = (row_counters){sum.masked + row->masked,       sum.missing + row->missing,
                         sum.broadband + row->broadband, sum.count + row->count,
                         sum.squares + row->squares,     sum.cubes + row->cubes};
  return (ryle_cleaner_counters){
      .in_masked_channels = sum.masked / samples,
      .missing = sum.missing / samples,
      .broadband = sum.broadband / samples,
      .skewness = sum.squares > 0 ? sum.cubes / sum.squares / sqrt(sum.squares / sum.count) : 0};
}

ryle_status ryle_cleaner_read_counters(ryle_cleaner *cleaner, ryle_stream stream,
                                       ryle_cleaner_counters *counters) {
  TRY(check_given("cleaner", cleaner));
  int64_t count = (int64_t)cleaner->window.beams * cleaner->window.channels;
  row_counters *rows = malloc((size_t)count * sizeof *rows);
  if (!rows) return OUT_OF_MEMORY();
  ryle_status status = ryle_download(cleaner->device, stream, rows, cleaner->window.counters,
                                     count * (int64_t)sizeof *rows);
  if (!status) status = ryle_stream_finish(cleaner->device, stream);
  if (!status) {
    ryle_cleaner_counters ours =
        sum_counters(rows, count, (double)max64(count * cleaner->cleaned_times, 1));
    status = give_struct("counters", counters, &ours, sizeof ours);
  }
  free(rows);
  return status;
}

bool ryle_cleaner_variant(const ryle_device *device, int index, ryle_variant_info *info) {
  return describe_variant(&cleaner_variants, device, index, info);
}
