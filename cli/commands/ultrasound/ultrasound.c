/* ryle ultrasound: B-mode and Doppler images of a plane-wave recording. */
#include "commands/ultrasound/acquisition.h"
#include "commands/ultrasound/products.h"
#include "core/arguments.h"
#include "core/integers.h"
#include "support/terminal.h"

#include <stdlib.h>

/* Where no ensemble matters, a call takes at most USUAL_CALL_VALUES. */
enum { USUAL_ENSEMBLE = 256, USUAL_CALL_VALUES = 1 << 26 };

typedef struct {
  acquisition input;
  products outputs;
  int64_t first_frame, frames, done;
  bool cut_short; /* the latest call's images lack pixels */
  ryle_device *device;
  ryle_ultrasound *imager;
  ryle_ultrasound_info info;
  float *samples, *images;
} imaging;

static ryle_status choose_frames(const ultrasound_settings *settings, imaging *job) {
  ryle_ultrasound_config *config = &job->input.config;
  index_range range = settings->frames;
  if (range.first + max64(range.count, 1) > job->input.frames)
    return FAIL(RYLE_INVALID, "--select-frames reaches past the array's %" PRId64 " frames",
                job->input.frames);
  job->first_frame = range.first;
  job->frames = range.count ? range.count : job->input.frames - range.first;
  bool has_ensembles = job->outputs.has_doppler || config->clutter;
  int64_t most = USUAL_ENSEMBLE;
  if (!has_ensembles) most = min64(divide_up(USUAL_CALL_VALUES, job->input.frame_values), most);
  config->frames = settings->ensemble ? min64(settings->ensemble, job->frames)
                                      : divide_up(job->frames, divide_up(job->frames, most));
  if (!job->outputs.has_array) job->frames = config->frames = has_ensembles ? config->frames : 1;
  if (config->frames < job->outputs.least_frames)
    return FAIL(RYLE_INVALID, "velocity needs an ensemble of 2 frames or more");
  int64_t rest = job->frames % config->frames;
  bool too_few =
      rest < job->outputs.least_frames || (config->clutter && rest - 2 < config->clutter_order);
  if (rest && too_few) {
    ryle_warn("the last ensemble has only %" PRId64
              " of its frames, too few to use, and is left out",
              rest);
    job->frames -= rest;
  }
  return RYLE_OK;
}

static bool go_on(void *context, int64_t pixels, int64_t total) {
  imaging *job = context;
  double frames = (double)min64(job->frames - job->done, job->input.config.frames);
  show_progress("imaging", (double)job->done + frames * (double)pixels / (double)total,
                (double)job->frames, "frames");
  job->cut_short = interrupted() && pixels < total;
  return !job->cut_short;
}

static ryle_status image_frames(const invocation *call, imaging *job) {
  const acquisition *input = &job->input;
  job->samples = malloc((size_t)(input->config.frames * input->frame_values) * sizeof(float[2]));
  job->images = malloc((size_t)(input->config.frames * job->info.pixels) * sizeof(float[2]));
  if (!job->samples || !job->images)
    return FAIL(RYLE_NO_MEMORY, "out of memory; use a smaller --ensemble, or fewer pixels");
  catch_interrupts();
  TRY(products_open(&job->outputs, job->imager, input->config.frames));
  do {
    int64_t first = job->first_frame + job->done;
    ryle_ultrasound_args args = {.size = sizeof args,
                                 .samples = job->samples,
                                 .frames = min64(job->frames - job->done, input->config.frames),
                                 .images = job->images,
                                 .progress = go_on,
                                 .context = job};
    TRY(ryle_array_read(input->data, first * input->frame_values, args.frames * input->frame_values,
                        input->array_type, job->samples));
    ryle_status status = ryle_ultrasound_run(job->imager, &args);
    if (status != RYLE_OK)
      return FAIL(status, "%s, frames %" PRId64 " to %" PRId64 ": %s", call->arguments[0], first,
                  first + args.frames - 1, ryle_error());
    if (job->cut_short) break;
    TRY(products_add(&job->outputs, job->images, args.frames));
    job->done += args.frames;
  } while (job->done < job->frames && !interrupted());
  end_progress();
  if (!job->done) return FAIL(RYLE_IO_FAILED, "interrupted before any image was whole");
  if (job->done < job->frames) ryle_warn("interrupted; the outputs hold the frames imaged so far");
  return RYLE_OK;
}

static json_t *axis_json(ryle_grid_axis axis) {
  return json_pack("{sI sf sf}", "count", (json_int_t)axis.count, "first", axis.first, "step",
                   axis.step);
}

static ryle_status report(const invocation *call, const imaging *job) {
  const ryle_ultrasound_info *info = &job->info;
  const products *outputs = &job->outputs;
  ryle_device_info device = {.size = sizeof device};
  TRY(ryle_device_describe(job->device, &device));
  if (call->json) {
    json_t *files = json_array();
    for (const product *each = outputs->list; each < outputs->list + outputs->count; each++)
      json_array_append_new(files, json_pack("{ss so}", "mode", MODE_NAMES[each->mode], "output",
                                             json_text(each->path)));
    return print_json(json_pack(
        "{so sb so s{s{ss ss}} sI sI so so so so sI sI}", "output", json_text(call->output),
        "interrupted", job->done < job->frames, "maps", files, "stages", "beamformer", "device",
        device.name, "variant", info->variant, "frames", (json_int_t)job->done, "ensemble",
        (json_int_t)job->input.config.frames, "x", axis_json(info->x), "y", axis_json(info->y), "z",
        axis_json(info->z), "frequencies", axis_json(info->frequencies), "columns",
        (json_int_t)info->columns, "pieces", (json_int_t)info->pieces));
  }
  printf("%" PRId64 " frame%s on %s, with a matrix of %" PRId64 " x %" PRId64 " in %" PRId64
         " piece%s\n",
         job->done, job->done == 1 ? "" : "s", device.name, info->pixels, info->columns,
         info->pieces, info->pieces == 1 ? "" : "s");
  const ryle_grid_axis axes[] = {info->x, info->y, info->z};
  for (int d = 0; d < 3; d++)
    if (axes[d].count > 1 && axes[d].step != 0)
      printf("%c: %" PRId64 " pixels from %.6g to %.6g mm\n", "xyz"[d], axes[d].count,
             1e3 * axes[d].first,
             1e3 * (axes[d].first + axes[d].step * (double)(axes[d].count - 1)));
  for (int i = 0; i < outputs->count; i++) {
    printf("Wrote ");
    print_safe(stdout, outputs->list[i].path);
    printf(" (%s)\n", MODE_NAMES[outputs->list[i].mode]);
  }
  return RYLE_OK;
}

static ryle_status run_job(const invocation *call, const ultrasound_settings *settings,
                           imaging *job) {
  TRY(products_plan(call, settings, &job->outputs));
  TRY(acquisition_open(call, settings, &job->input));
  TRY(choose_frames(settings, job));
  TRY(ryle_device_open(call->device, &job->device));
  TRY(ryle_ultrasound_create(job->device, &job->input.config, &job->imager));
  TRY(ryle_ultrasound_describe(job->imager, &job->info));
  return image_frames(call, job);
}

static ryle_status run_ultrasound(const invocation *call, void *settings) {
  imaging job = {.info.size = sizeof job.info};
  ryle_status status = products_close(&job.outputs, run_job(call, settings, &job));
  if (status == RYLE_OK) status = report(call, &job);
  free(job.samples);
  free(job.images);
  ryle_ultrasound_destroy(job.imager);
  ryle_device_close(job.device);
  acquisition_close(&job.input);
  return status;
}

const command ultrasound_command = {
    .name = "ultrasound",
    .summary = "Make B-mode and Doppler images of plane-wave ultrasound",
    .arguments = "FILE.npy",
    .description =
        "Images RF (real) or IQ (complex) data, [frame][wave][element][sample], with a "
        "frequency-domain model matrix or with your own. An output is .npy, with every "
        "frame or ensemble, or .png, with the first. It is for research, and not for diagnosis.",
    .examples =
        "ryle ultrasound rf.npy --rate 20MHz --frequency 5MHz --pitch 0.3mm -o bmode.png\n"
        "ryle ultrasound iq.npy --rate 5MHz --frequency 5MHz --pitch 0.3mm --angles -5,0,5 \\\n"
        "  --clutter 2 --frame-rate 1kHz --mode power -o power.npy --also velocity=v.png\n"
        "ryle ultrasound spectra.npy --matrix model.npy --precision ci1 -o bmode.npy",
    .least_arguments = 1,
    .most_arguments = 1,
    .common = NEEDS_OUTPUT | TAKES_DEVICE | TAKES_JSON,
    .groups = ultrasound_groups,
    .settings_bytes = sizeof(ultrasound_settings),
    .defaults = &(const ultrasound_settings){.config = {.size = sizeof(ryle_ultrasound_config),
                                                        .sound_speed = 1540},
                                             .smoothing = 5,
                                             .dynamic_range = 40},
    .run = run_ultrasound,
};
