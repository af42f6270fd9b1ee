#include "ultrasound/summing.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <stdlib.h>

/* Whole groups of the kernels' frames, and whole bytes of any type. */
enum { LEAST_BATCH = 16, GPU_BATCH_STEP = 64 };

static ryle_status choose_batch(summing *self) {
  const ryle_ultrasound_config *config = self->config;
  ryle_device_info device = {.size = sizeof device};
  TRY(ryle_device_describe(self->device, &device));
  self->is_cpu = device.kind == RYLE_CPU;
  int64_t values = config->waves * config->elements * config->samples;
  self->frame_bits = values * ryle_type_bits(config->type) * (config->type & RYLE_COMPLEX ? 2 : 1);
  /* A frame is held as it is given, and as IQ in fp16 at up to twice its rate. */
  int64_t budget = config->memory_bytes ? config->memory_bytes : device.memory_bytes / 4;
  int64_t fitting = self->is_cpu ? 0 : budget / (divide_up(self->frame_bits, 8) + 8 * values);
  int64_t step = fitting >= GPU_BATCH_STEP ? GPU_BATCH_STEP : LEAST_BATCH;
  self->batch = min64(max64(fitting / step * step, LEAST_BATCH), config->frames);
  if (self->pixels * (int64_t)sizeof(double[5]) <= device.memory_bytes) return RYLE_OK;
  return FAIL(RYLE_NO_MEMORY, "%" PRId64 " pixels do not fit in the memory of %s", self->pixels,
              device.name);
}

ryle_status summing_create(summing *self, const scan *geometry, ryle_ultrasound_info *info) {
  const ryle_ultrasound_config *config = self->config;
  self->pixels = info->pixels;
  TRY(choose_batch(self));
  double *points = malloc((size_t)info->pixels * sizeof(double[3]));
  if (!points) return OUT_OF_MEMORY();
  for (int64_t i = 0, row = info->x.count; i < info->pixels; i++)
    pixel_point(info, (int64_t[]){i % row, i / row % info->y.count, i / row / info->y.count},
                points + 3 * i);
  ryle_delay_sum_config block = {.size = sizeof block,
                                 .type = config->type,
                                 .frames = self->batch,
                                 .waves = config->waves,
                                 .elements = config->elements,
                                 .samples = config->samples,
                                 .rate = config->rate,
                                 .first_sample_time = config->first_sample_time,
                                 .frequency = config->frequency,
                                 .bandwidth = config->bandwidth,
                                 .demodulation = config->demodulation,
                                 .interpolation = config->interpolation,
                                 .transmits = geometry->waves,
                                 .positions = geometry->positions,
                                 .normals = geometry->normals,
                                 .sound_speed = config->sound_speed,
                                 .f_number = config->f_number,
                                 .taper = config->taper,
                                 .shape = {info->z.count, info->y.count, info->x.count},
                                 .points = points};
  ryle_status status = ryle_delay_sum_create(self->device, &block, &self->block);
  free(points);
  TRY(status);
  ryle_delay_sum_info described = {.size = sizeof described};
  TRY(ryle_delay_sum_describe(self->block, &described));
  info->variant = described.variant;
  info->scratch_bytes = described.scratch_bytes;
  self->clutter =
      (clutter_filter){.device = self->device, .config = config, .values = info->pixels};
  return clutter_allocate(&self->clutter);
}

void summing_free(summing *self) {
  ryle_delay_sum_destroy(self->block);
  clutter_free(&self->clutter);
  ryle_free(self->device, self->samples);
  ryle_free(self->device, self->images);
}

/* Whether the blocks can work in the caller's own memory. */
static bool is_usable(const summing *self, const void *memory, bool on_device) {
  return (on_device || self->is_cpu) && (uintptr_t)memory % 16 == 0;
}

/* Of one call of the imager. */
typedef struct {
  const ryle_ultrasound_args *call;
  int64_t pixels, first_frame;
  bool goes_on;
} progress;

/* All pixels are told of only at the end, when the clutter has gone too. */
static bool tell_progress(void *context, int64_t done, int64_t total) {
  progress *self = context;
  const ryle_ultrasound_args *call = self->call;
  int64_t pixels = (self->first_frame * self->pixels + done) / call->frames;
  if (call->progress && pixels < self->pixels)
    self->goes_on = call->progress(call->context, pixels, self->pixels);
  return self->goes_on;
}

static ryle_status sum_batch(summing *self, ryle_stream stream, progress *told, float *images) {
  const ryle_ultrasound_args *call = told->call;
  int64_t first = told->first_frame;
  ryle_delay_sum_args args = {.size = sizeof args,
                              .samples = (const char *)call->samples + first * self->frame_bits / 8,
                              .images = images + 2 * first * self->pixels,
                              .frames = min64(call->frames - first, self->batch),
                              .progress = tell_progress,
                              .context = told};
  if (!is_usable(self, call->samples, call->samples_on_device)) {
    if (!self->samples)
      TRY(ryle_alloc(self->device, divide_up(self->batch * self->frame_bits, 8), &self->samples));
    TRY((call->samples_on_device ? ryle_copy
                                 : ryle_upload)(self->device, stream, self->samples, args.samples,
                                                divide_up(args.frames * self->frame_bits, 8)));
    args.samples = self->samples;
  }
  TRY(ryle_delay_sum_run(self->block, stream, &args));
  ryle_delay_sum_counters counters = {.size = sizeof counters};
  TRY(ryle_delay_sum_read_counters(self->block, stream, &counters));
  return counters.not_finite ? FAIL(RYLE_BAD_DATA, "a sample is NaN or infinite") : RYLE_OK;
}

ryle_status summing_run(summing *self, ryle_stream stream, const ryle_ultrasound_args *call) {
  int64_t image_bytes = self->pixels * (int64_t)sizeof(float[2]);
  float *images = call->images;
  if (!is_usable(self, images, call->images_on_device)) {
    if (!self->images)
      TRY(ryle_alloc(self->device, self->config->frames * image_bytes, &self->images));
    images = self->images;
  }
  progress told = {call, self->pixels, .goes_on = true};
  for (; told.first_frame < call->frames; told.first_frame += self->batch) {
    if (told.first_frame && !tell_progress(&told, 0, 0)) return RYLE_OK;
    TRY(sum_batch(self, stream, &told, images));
    if (!told.goes_on) return RYLE_OK;
  }
  TRY(clutter_remove(&self->clutter, stream, images, call->frames));
  if (images != call->images)
    TRY((call->images_on_device ? ryle_copy : ryle_download)(self->device, stream, call->images,
                                                             images, call->frames * image_bytes));
  TRY(ryle_stream_finish(self->device, stream));
  if (call->progress) call->progress(call->context, self->pixels, self->pixels);
  return RYLE_OK;
}
