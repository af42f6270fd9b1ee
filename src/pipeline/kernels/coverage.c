#include "pipeline/kernels/coverage.h"

#include "core/integers.h"

/* A window's ends are known to within a granule, so the narrowest should span this many. */
static const double WINDOW_GRANULES = 64, LONGEST_SMEARED_GRANULE = 4096;

/* Threads of a GPU should read beside each other, and those of a CPU for long. */
enum { GPU_RUN = 4, CPU_RUN = 4096 };

static ryle_status take_windows(coverage *self, stage *owner, int64_t count, const double *given) {
  coverage_call *call = &self->call;
  double *windows, narrowest = given ? INFINITY : 0;
  int64_t bytes = 2 * count * (int64_t)sizeof *windows;
  for (int64_t i = 0; given && i < count; i++) {
    narrowest = fmin(narrowest, given[2 * i + 1] - given[2 * i]);
    self->earliest = fmin(self->earliest, given[2 * i]);
  }
  /* Granules that divide the step make plain sums exact. */
  call->granule = fmax(call->step / fmin(call->step, WINDOW_GRANULES),
                       fmin(floor(narrowest / WINDOW_GRANULES), LONGEST_SMEARED_GRANULE));
  TRY(stage_alloc_device(owner, bytes, (void *)&windows));
  call->windows = windows;
  device_queue on = owner->on;
  if (!given) return ryle_fill(on.device, on.stream, windows, 0, bytes);
  TRY(ryle_upload(on.device, on.stream, windows, given, bytes));
  return ryle_stream_finish(on.device, on.stream);
}

static ryle_status make_ring(coverage *self, stage *owner, int64_t latency) {
  coverage_call *call = &self->call;
  double span = (double)(owner->in->shape.times + latency) + 2 * call->step - self->earliest;
  for (call->length = TILE_GRANULES;
       (double)call->length < span / call->granule + TILE_GRANULES + 2;)
    call->length *= 2;
  int64_t bytes = 2 * self->rows * call->length * (int64_t)sizeof(float);
  TRY(stage_alloc_device(owner, bytes, (void *)&call->amounts));
  TRY(stage_alloc_device(owner, bytes, (void *)&call->totals));
  return stage_alloc_device(owner, 2 * bytes / TILE_GRANULES, (void *)&call->bases);
}

ryle_status coverage_open(coverage *self, stage *owner, stream_info *output,
                          coverage_config config) {
  const stream_info *in = owner->in;
  bool flagged = !config.weights_only && in->planes[PLANE_FLAGS].bytes;
  bool weighted = config.weights_only || in->planes[PLANE_WEIGHTS].bytes;
  float_strides strides = strides_of(output);
  use_series_plane(output, PLANE_WEIGHTS, output->dm_count);
  coverage_call *call = &self->call;
  *self = (coverage){.series = input_count(output->shape) * output->shape.channels,
                     .weight_rows =
                         (output->dm_count ? output->shape.receivers : 1) * output->shape.channels};
  *call = (coverage_call){
      .polarizations = in->shape.polarizations,
      .row_receivers = flagged ? in->shape.receivers : 1,
      .row_channels = weighted ? 1 : in->flag_channels,
      .flag_times = flagged ? in->flag_times : 1,
      .flag_channels = flagged ? in->flag_channels : 1,
      .buffer_times = in->shape.times,
      .start = config.start,
      .step = config.step,
      .output_times = output->shape.times,
      .channels = output->shape.channels,
      .split = output->shape.channels / in->shape.channels,
      .dm_receivers = output->dm_count ? receivers_per_dm(output) : 1,
      .products = output->shape.polarizations,
      .parts = is_complex(output->format.type) ? 2 : 1,
      .run = device_facts(owner->on.device).kind == RYLE_CPU ? CPU_RUN : GPU_RUN,
      .receiver_stride = strides.receiver,
      .product_stride = strides.product,
      .channel_stride = strides.channel,
      .factor_stride = output->planes[PLANE_WEIGHTS].receiver_bytes / (int64_t)sizeof(float)};
  call->flag_blocks = divide_up(in->shape.times, call->flag_times);
  self->rows = divide_up(in->shape.channels, call->row_channels) * call->row_receivers;
  self->flag_rows = divide_up(in->shape.channels, call->flag_channels) * in->shape.receivers;
  TRY(take_windows(self, owner, max64(output->dm_count, 1) * call->channels, config.windows));
  TRY(make_ring(self, owner, config.latency));
  TRY(stage_alloc_device(owner, output->planes[PLANE_WEIGHTS].bytes, (void *)&call->factors));
  if (flagged && call->polarizations == 2)
    TRY(stage_alloc_device(owner, in->planes[PLANE_FLAGS].bytes, (void *)&call->joined));
  return passes_open(&self->passes, owner->on, "pipeline/kernels/coverage_abi.h");
}

void coverage_close(coverage *self) { passes_close(&self->passes); }

/* Whether an output that is yet to come can lack anything. */
static bool reaches_losses(const coverage *self) {
  const coverage_call *call = &self->call;
  return self->lossy_until && call->start + (double)self->outputs * call->step + self->earliest <
                                  (double)self->lossy_until;
}

ryle_status coverage_take(coverage *self, stream_block *block) {
  const pass_set *passes = &self->passes;
  coverage_call *call = &self->call;
  call->position = (double)self->taken;
  call->end = (double)(self->taken += block->times);
  if (block->flags || block->weights) self->lossy_until = self->taken;
  call->goes_on = self->counting;
  self->counting = reaches_losses(self);
  call->flags = block->flags;
  if (block->flags && call->joined) {
    TRY(RUN_PASS(passes, join_polarizations, call,
                 self->flag_rows * divide_up(call->flag_blocks, call->run)));
    call->flags = block->flags = call->joined;
  }
  if (!self->counting) return RYLE_OK;
  call->weights = block->weights;
  call->first_time = block->first_time;
  call->first = (long long)(call->position / call->granule);
  call->last = (long long)(call->end / call->granule);
  if (!call->goes_on) call->origin = call->first = call->first / TILE_GRANULES * TILE_GRANULES;
  int64_t tiles = call->last / TILE_GRANULES - call->first / TILE_GRANULES + 1;
  TRY(RUN_PASS(passes, count_losses, call, self->rows * (call->last - call->first + 1)));
  TRY(RUN_PASS(passes, total_tile, call, self->rows * tiles));
  return RUN_PASS(passes, chain_tiles, call, self->rows);
}

ryle_status coverage_apply(coverage *self, stream_block *outputs) {
  coverage_call *call = &self->call;
  if (!self->counting || !reaches_losses(self)) outputs->weights = NULL;
  call->first_output = self->outputs;
  self->outputs += call->outputs = outputs->times;
  if (!outputs->weights) return RYLE_OK;
  call->output_weights = outputs->weights;
  call->values = outputs->values;
  TRY(RUN_PASS(&self->passes, weigh_outputs, call,
               self->weight_rows * divide_up(call->outputs, RUN_OUTPUTS)));
  return RUN_PASS(&self->passes, rescale_outputs, call,
                  self->series * divide_up(call->outputs, call->run));
}
