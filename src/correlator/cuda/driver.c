/* The host side of every CUDA variant: repack if needed, correlate, reduce if needed, and count. */
#include "core/error.h"
#include "core/integers.h"
#include "correlator/cuda/design.h"

#include <stdatomic.h>
#include <stdlib.h>

/* For each multiprocessor. With fewer tiles, a counter gains less than its claim costs. */
enum { LEAST_COUNTED_TILES = 4 };

typedef struct {
  kernel_design design;
  work_plan work;
  cuda_module *module;
  cuda_kernel correlate, repack, reduce, pack_flags, count, claim_counter;
  void *tiles, *counter, *blocked, *partial_sums, *flag_bits;
} cuda_correlator;

static int64_t flag_words(const correlator_problem *problem) {
  return problem->flag_groups * divide_up(problem->flag_blocks, 32) * problem->inputs;
}

static ryle_status upload_tiles(correlator_plan *plan, cuda_correlator *self) {
  int64_t bytes = self->work.tile_list_length * (int64_t)sizeof(tile_entry);
  TRY(ryle_alloc(plan->device, bytes, &self->tiles));
  tile_entry *tiles = malloc((size_t)bytes);
  if (!tiles) return OUT_OF_MEMORY();
  list_tiles(&self->design.tiles, tiles);
  ryle_status status = ryle_upload(plan->device, NULL, self->tiles, tiles, bytes);
  if (!status) status = ryle_stream_finish(plan->device, NULL);
  free(tiles);
  return status;
}

static ryle_status add_helper(correlator_plan *plan, const char *name, cuda_kernel *kernel,
                              int64_t scratch_bytes, void **scratch) {
  cuda_correlator *self = plan->state;
  plan->scratch_bytes += scratch_bytes;
  TRY(ryle_alloc(plan->device, scratch_bytes, scratch));
  return cuda_kernel_find(self->module, name, AUXILIARY_THREADS, 0, kernel);
}

static ryle_status add_tile_counter(correlator_plan *plan, cuda_correlator *self) {
  TRY(ryle_alloc(plan->device, sizeof(tile_counter), &self->counter));
  TRY(ryle_fill(plan->device, NULL, self->counter, 0, sizeof(tile_counter)));
  return cuda_kernel_find(self->module, "claim_counter", 1, 0, &self->claim_counter);
}

ryle_status cuda_correlator_create(correlator_plan *plan, kernel_design *design) {
  const correlator_problem *problem = &plan->problem;
  cuda_correlator *self = plan->state = calloc(1, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  const work_plan *work = &self->work;
  plan_work(problem, plan->device, design, &self->work);
  if (divide_up(work->batch_channels * work->splits, 2) * work->tile_list_length > INT32_MAX / 2)
    return FAIL(RYLE_NO_MEMORY, "so many channels and receivers cannot fit %s", plan->device->name);
  define_problem(problem, work, design);
  self->design = *design;
  TRY(cuda_module_load(plan->device, design->source, &design->constants, NULL, &self->module));
  TRY(cuda_kernel_find(self->module, "correlate", design->threads, design->shared_bytes,
                       &self->correlate));
  TRY(cuda_kernel_find(self->module, "count", AUXILIARY_THREADS, 0, &self->count));
  if (design->tiles.repacks)
    TRY(add_helper(plan, "repack", &self->repack,
                   work->batch_channels * design->tiles.stored.channel, &self->blocked));
  if (work->reduces)
    TRY(add_helper(plan, "reduce", &self->reduce,
                   work->batch_channels * work->splits * problem->visibilities * 16,
                   &self->partial_sums));
  if (problem->flag_times)
    TRY(add_helper(plan, "pack_flags", &self->pack_flags, 4 * flag_words(problem),
                   &self->flag_bits));
  if (design->uses_copy_engine) TRY(add_tile_counter(plan, self));
  return upload_tiles(plan, self);
}

void cuda_correlator_destroy(correlator_plan *plan) {
  cuda_correlator *self = plan->state;
  if (!self) return;
  void *buffers[] = {self->tiles, self->counter, self->blocked, self->partial_sums,
                     self->flag_bits};
  for (int i = 0; i < COUNT_OF(buffers); i++) ryle_free(plan->device, buffers[i]);
  cuda_module_free(self->module);
  free(self);
}

static int64_t blocks_in_range(const cuda_correlator *self, const correlate_arguments *launch) {
  return divide_up(launch->end, self->design.block_times) -
         launch->begin / self->design.block_times;
}

/* Points `launch` at samples that the kernel can read, repacking them if it must. */
static ryle_status provide_samples(const correlator_plan *plan, ryle_stream stream,
                                   const ryle_correlator_args *args, correlate_arguments *launch) {
  const cuda_correlator *self = plan->state;
  const tile_plan *tiles = &self->design.tiles;
  launch->samples = tiles->repacks ? self->blocked : args->samples;
  if (!tiles->repacks) return RYLE_OK;
  repack_arguments repack = {args->samples,    self->blocked, launch->first_channel,
                             launch->channels, launch->begin, launch->end};
  int64_t chunks = launch->channels * blocks_in_range(self, launch) * plan->problem.inputs * 2;
  return cuda_launch_threads(&self->repack, stream, divide_up(chunks, REPACK_CHUNKS_PER_THREAD),
                             &repack);
}

static ryle_status claim_counter(const correlator_plan *plan, ryle_stream stream,
                                 correlate_arguments *launch) {
  static atomic_ullong tickets;
  const cuda_correlator *self = plan->state;
  if (!self->counter || launch->tile_count < LEAST_COUNTED_TILES * plan->device->compute_units)
    return RYLE_OK;
  launch->claim = (counter_claim){self->counter, ++tickets};
  return cuda_launch(&self->claim_counter, stream, (cuda_grid){0}, &launch->claim);
}

static ryle_status correlate_batch(const correlator_plan *plan, ryle_stream stream,
                                   const ryle_correlator_args *args, int64_t first_channel) {
  const correlator_problem *problem = &plan->problem;
  const cuda_correlator *self = plan->state;
  const work_plan *work = &self->work;
  int64_t channels = min64(work->batch_channels, problem->channels - first_channel);
  int64_t slices = divide_up(channels, self->design.tiles.tile_channels) * work->splits;
  void *sums = (char *)args->visibilities +
               first_channel * problem->visibilities * (ryle_type_bits(problem->sum_type) / 4);
  correlate_arguments launch = {.flags = args->flags,
                                .flag_bits = self->flag_bits,
                                .sums = work->reduces ? self->partial_sums : sums,
                                .overflowed = plan->overflowed,
                                .tiles = self->tiles,
                                .tile_count = (int)(slices / 2 * work->tile_list_length +
                                                    slices % 2 * work->first_slice_tiles),
                                .first_channel = (int)first_channel,
                                .channels = (int)channels,
                                .begin = (int)args->first_time,
                                .end = (int)(args->first_time + args->times),
                                .add = args->add && !work->reduces};
  launch.split_stages =
      (int)divide_up(blocks_in_range(self, &launch), self->design.stage_blocks * work->splits);
  TRY(provide_samples(plan, stream, args, &launch));
  if (self->design.uses_copy_engine) TRY(describe_samples(plan, &self->design, &launch));
  TRY(claim_counter(plan, stream, &launch));
  /* On Hopper a thread block stays for many tiles, so that its loads go on beside its stores. */
  int64_t grid = launch.tile_count;
  if (self->design.uses_copy_engine) grid = min64(grid, plan->device->compute_units / 2 * 2);
  TRY(cuda_launch(&self->correlate, stream, (cuda_grid){.x = grid}, &launch));
  if (!work->reduces) return RYLE_OK;
  reduce_arguments reduce = {self->partial_sums, sums, plan->overflowed, (int)channels, args->add};
  return cuda_launch_threads(&self->reduce, stream, 2 * channels * problem->visibilities, &reduce);
}

ryle_status cuda_correlator_run(correlator_plan *plan, ryle_stream stream,
                                const ryle_correlator_args *args) {
  const correlator_problem *problem = &plan->problem;
  const cuda_correlator *self = plan->state;
  if (cuda_is_offline(plan->device)) return cuda_enter(plan->device);
  count_arguments count = {args->flags,
                           self->flag_bits,
                           (long long *)args->counts,
                           (int)args->first_time,
                           (int)(args->first_time + args->times),
                           args->add};
  if (args->flags) TRY(cuda_launch_threads(&self->pack_flags, stream, flag_words(problem), &count));
  for (int64_t first = 0; first < problem->channels; first += self->work.batch_channels)
    TRY(correlate_batch(plan, stream, args, first));
  if (!args->counts) return RYLE_OK;
  int64_t shares = divide_up(problem->flag_groups, COUNT_GROUPS_PER_THREAD);
  return cuda_launch_threads(&self->count, stream,
                             shares * problem->visibilities * self->work.count_lanes, &count);
}
