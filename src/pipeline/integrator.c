#include "pipeline/integrator.h"

#include "core/integers.h"

#include <math.h>
#include <string.h>

/* Adding this many blocks in single precision errs by at most 4e-6. */
static const int64_t MOST_FLOAT_BLOCKS = 64;

/* A slot's note. The scales are copied, since the filter may still be settling others. */
typedef struct {
  integration sums;
  float scales[];
} note;

static ryle_type sum_type(const flow_format *input, int64_t length) {
  if (!ryle_format_is_integer(input->format))
    return length / input->shape.times < MOST_FLOAT_BLOCKS ? RYLE_CF32 : RYLE_CF64;
  double largest_product = ldexp(2, 2 * (ryle_type_bits(input->format.type) - 1));
  double times = (double)max64(length, input->shape.times);
  return times * largest_product <= INT32_MAX ? RYLE_CI32 : RYLE_CI64;
}

static ryle_status write_slot(void *context, const void *data, const void *slot_note) {
  const integrator *stage = context;
  const note *noted = slot_note;
  integration sums = noted->sums;
  sums.sums = data;
  if (sums.clean_spectra < sums.spectra)
    sums.counts = (const int64_t *)((const char *)data + stage->counts_offset);
  sums.scales = stage->scale_bytes ? noted->scales : NULL;
  sums.sum_type = stage->info.sum_type;
  return stage->write(stage->context, &sums);
}

ryle_status integrator_init(integrator *stage, lane on, const flow_format *input, int64_t length,
                            const char *variant, integration_writer *write, void *context) {
  *stage = (integrator){.on = on,
                        .input = input,
                        .info.size = sizeof stage->info,
                        .length = length,
                        .write = write,
                        .context = context};
  ryle_correlator_config config = {
      .size = sizeof config,
      .type = input->format.type,
      .encoding = input->format.encoding,
      .order = input->format.order,
      .sum_type = sum_type(input, length),
      .receivers = input->shape.receivers,
      .polarizations = input->shape.polarizations,
      .channels = input->shape.channels,
      .times = input->shape.times,
      .layout = &input->layout,
      .flag_times = input->flag_times,
      .flag_channels = input->flag_channels,
      .variant = variant,
  };
  TRY(ryle_correlator_create(on.device, &config, &stage->correlator));
  TRY(ryle_correlator_describe(stage->correlator, &stage->info));
  stage->counts_offset = round_up(stage->info.visibility_bytes, 128);
  if (input->scales)
    stage->scale_bytes = input_count(input->shape) * config.channels * (int64_t)sizeof(float);
  int64_t bytes = stage->counts_offset + stage->info.count_bytes;
  ryle_status status = drain_init(&stage->sink, on, bytes,
                                  (int64_t)sizeof(note) + stage->scale_bytes, write_slot, stage);
  if (status != RYLE_NO_MEMORY || config.channels == 1) return status;
  return FAIL(
      status, "%s. The sums of each of the %lld channels take %.1f MB; correlate fewer at a time",
      ryle_error(), (long long)config.channels, (double)bytes / 1e6 / (double)config.channels);
}

static ryle_status end_integration(integrator *stage) {
  drain_slot *slot = stage->slot;
  note *noted = slot->note;
  if (stage->scale_bytes) memcpy(noted->scales, stage->input->scales, (size_t)stage->scale_bytes);
  bool counted = noted->sums.clean_spectra < noted->sums.spectra;
  stage->slot = NULL;
  stage->integrations++;
  return drain_send(&stage->sink, slot,
                    counted ? stage->counts_offset + stage->info.count_bytes
                            : stage->info.visibility_bytes);
}

/* Adds a block that lies within the open integration. */
static ryle_status add_block(integrator *stage, integration *sums, flow_block block) {
  char *data = stage->slot->data.device;
  ryle_correlator_args args = {.size = sizeof args,
                               .samples = block.samples,
                               .visibilities = data,
                               .first_time = block.first_time,
                               .times = block.times,
                               .flags = block.flags,
                               .add = sums->spectra > 0};
  if (block.blank && !args.add)
    TRY(ryle_fill(stage->on.device, stage->on.stream, data, 0,
                  stage->counts_offset + stage->info.count_bytes));
  if (block.flags) {
    args.counts = (int64_t *)(data + stage->counts_offset);
    if (args.add && sums->clean_spectra == sums->spectra)
      TRY(ryle_fill(stage->on.device, stage->on.stream, args.counts, 0, stage->info.count_bytes));
  } else {
    sums->clean_spectra += block.times;
  }
  sums->spectra += block.times;
  stage->spectra += block.times;
  return block.blank ? RYLE_OK : ryle_correlator_run(stage->correlator, stage->on.stream, &args);
}

ryle_status integrator_take(void *context, const flow_block *block) {
  integrator *stage = context;
  flow_block part = *block;
  for (int64_t end = block->first_time + block->times; part.first_time < end;
       part.first_time += part.times) {
    if (!stage->slot) {
      TRY(drain_reserve(&stage->sink, &stage->slot));
      ((note *)stage->slot->note)->sums = (integration){.first = stage->spectra};
    }
    integration *sums = &((note *)stage->slot->note)->sums;
    part.times = min64(end - part.first_time, stage->length - sums->spectra);
    TRY(add_block(stage, sums, part));
    if (sums->spectra == stage->length) TRY(end_integration(stage));
  }
  return RYLE_OK;
}

static ryle_status finish(integrator *stage) {
  if (stage->slot) TRY(end_integration(stage));
  ryle_correlator_counters counters = {.size = sizeof counters};
  TRY(ryle_correlator_read_counters(stage->correlator, stage->on.stream, &counters));
  if (counters.overflowed) return FAIL(RYLE_INVALID, "a sum overflowed; integrate for less time");
  return RYLE_OK;
}

ryle_status integrator_close(integrator *stage, ryle_status status) {
  status = drain_close(&stage->sink, status ? status : finish(stage));
  ryle_correlator_destroy(stage->correlator);
  return status;
}
