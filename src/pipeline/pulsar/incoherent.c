#include "pipeline/pulsar/incoherent.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_VALUES = 1 << 22, LEAST_BLOCK_TIMES = 64 };

static ryle_status describe_output(incoherent_source *source,
                                   const ryle_dedispersion_config *config) {
  const power_header *header = &source->reader.header;
  int64_t channels = header->channels, times = source->job->block_times;
  if (!times) times = max64(BLOCK_VALUES / (header->products * channels), LEAST_BLOCK_TIMES) | 16;
  bool aligned = header->aligned || channels == 1;
  source->dm = config->dm == 0 && aligned ? header->dm : config->dm;
  source->output = (series_format){
      .dm_count = 1,
      .receivers = 1,
      .products = header->products,
      .channels = channels,
      .times = min64(times, header->times),
      .total_times = header->times,
      .dms = &source->dm,
      .detection = header->detection ? header->detection : config->detection,
      .level = 1,
      .frequencies = header->frequencies,
      .channel_width = header->channel_width,
      .sample_seconds = header->sample_seconds,
      .start = header->start,
      .aligned = aligned,
      .source = header->source,
      .telescope = header->telescope,
      .direction = &header->direction,
      .feeds = *header->feeds ? header->feeds : NULL,
  };
  return take_labels(&source->output, config);
}

static void check_aligned_dm(const incoherent_source *source) {
  const series_format *output = &source->output;
  double aligned_dm = source->reader.header.dm;
  if (!source->reader.header.aligned || aligned_dm == 0) return;
  double lowest = fmin(output->frequencies[0], output->frequencies[output->channels - 1]);
  if (delay_after_highest(output, lowest) * fabs(1 - aligned_dm / source->dm) >
      output->sample_seconds)
    ryle_warn("the channels are aligned already, for DM %g; DM %g only labels the output",
              aligned_dm, source->dm);
}

ryle_status incoherent_open(incoherent_source *source, const ryle_job *job,
                            const ryle_dedispersion_config *config,
                            const ryle_sigproc_input *input) {
  ryle_dedispersion_config settings;
  ryle_sigproc_input files;
  *source = (incoherent_source){.job = job};
  TRY(take_struct("dedispersion", config, &settings, sizeof settings));
  TRY(take_struct("sigproc", input, &files, sizeof files));
  TRY(check_given("job.device", job->device));
  TRY(check_range("block_times", job->block_times, 0, 1 << 30));
  if (!(settings.dm >= 0 && isfinite(settings.dm)))
    return FAIL(RYLE_INVALID, "the DM is %g; it must be 0 or more", settings.dm);
  TRY(power_reader_open(&source->reader, &files));
  const power_header *header = &source->reader.header;
  if (header->products == 4 ? !header->detection && settings.detection <= RYLE_STOKES_I
                            : settings.detection > RYLE_STOKES_I)
    return FAIL(RYLE_INVALID,
                header->products == 4
                    ? "%s has four IFs, and does not tell which; give --stokes iquv or coherency"
                    : "%s holds only total power, so --stokes cannot ask for more",
                files.paths[0]);
  TRY(describe_output(source, &settings));
  check_aligned_dm(source);
  series_format *output = &source->output;
  output->on.device = job->device;
  if (device_facts(job->device).kind == RYLE_OPENCL) {
    ryle_warn("the folder has no OpenCL kernels, so the CPU is used");
    TRY(ryle_device_open("cpu", &source->cpu));
    output->on.device = source->cpu;
  }
  int64_t flags = output->channels * output->times;
  TRY(ryle_stream_create(output->on.device, &output->on.stream));
  TRY(twin_alloc(output->on.device, flags * output->products * (int64_t)sizeof(float),
                 &source->samples));
  return twin_alloc(output->on.device, flags, &source->flags);
}

void incoherent_free(incoherent_source *source) {
  lane on = source->output.on;
  if (on.device) {
    lane_close(on);
    twin_free(on.device, source->samples);
    twin_free(on.device, source->flags);
  }
  ryle_device_close(source->cpu);
  power_reader_close(&source->reader);
}

static ryle_status pass_block(incoherent_source *source, consumer next, int64_t times) {
  const series_format *output = &source->output;
  int64_t flags = output->channels * output->times, flagged;
  TRY(ryle_stream_finish(output->on.device, output->on.stream));
  TRY(power_reader_read(&source->reader, times, output->times, source->samples.host,
                        source->flags.host, &flagged));
  TRY(twin_upload(output->on, source->samples, flags * output->products * (int64_t)sizeof(float)));
  if (flagged) TRY(twin_upload(output->on, source->flags, flags));
  return hand_on(next, &(flow_block){.samples = source->samples.device,
                                     .flags = flagged ? source->flags.device : NULL,
                                     .times = times});
}

ryle_status incoherent_run(incoherent_source *source, consumer next, ryle_pulsar_result *result) {
  const ryle_job *job = source->job;
  int64_t total = source->output.total_times;
  while (result->times < total && !result->stopped) {
    int64_t times = min64(source->output.times, total - result->times);
    TRY(pass_block(source, next, times));
    result->output_times = result->times += times;
    result->stopped = job->progress && !job->progress(job->context, result->times, total);
  }
  describe_series(&source->output, result);
  return RYLE_OK;
}
