#include "pipeline/pulsar/incoherent.h"

#include "core/arguments.h"
#include "core/integers.h"
#include "formats/sigproc_header.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_VALUES = 1 << 22, LEAST_BLOCK_TIMES = 64 };

static ryle_status describe_output(incoherent_source *source,
                                   const ryle_dedispersion_config *config, bool aligned) {
  const sigproc_reader *reader = &source->reader;
  const sigproc_keywords *keywords = &reader->keywords;
  int64_t channels = keywords->nchans, times = source->job->block_times;
  if (!times) times = max64(BLOCK_VALUES / (reader->products * channels), LEAST_BLOCK_TIMES) | 16;
  bool single = channels == 1;
  source->dm =
      config->dm == 0 && (single || aligned) && keywords->refdm > 0 ? keywords->refdm : config->dm;
  source->output = (series_format){
      .dm_count = 1,
      .receivers = 1,
      .products = reader->products,
      .channels = channels,
      .times = min64(times, reader->times),
      .total_times = reader->times,
      .dms = &source->dm,
      .detection = reader->products == 4 ? config->detection : RYLE_STOKES_I,
      .level = 1,
      .frequencies = calloc((size_t)channels, sizeof(double)),
      .channel_width = isnormal(keywords->foff) ? 1e6 * fabs(keywords->foff) : 1e6,
      .sample_seconds = keywords->tsamp,
      .start = reader->start,
      .aligned = aligned || single,
      .source = keywords->source_name,
      .telescope = sigproc_telescope_name(keywords->telescope_id),
      .direction = &reader->direction,
  };
  if (!source->output.frequencies) return OUT_OF_MEMORY();
  for (int64_t k = 0; k < channels && isfinite(keywords->fch1); k++)
    source->output.frequencies[k] = 1e6 * (keywords->fch1 + (k ? (double)k * keywords->foff : 0));
  return take_labels(&source->output, config);
}

static void check_aligned_dm(const incoherent_source *source) {
  const series_format *output = &source->output;
  double aligned_dm = source->reader.keywords.refdm;
  if (!source->reader.aligned || source->dm == 0) return;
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
  TRY(sigproc_reader_open(&source->reader, &files));
  if ((source->reader.products == 4) != (settings.detection > RYLE_STOKES_I))
    return FAIL(RYLE_INVALID,
                source->reader.products == 4
                    ? "%s has four IFs, and does not tell which; give --stokes iquv or coherency"
                    : "%s holds only total power, so --stokes cannot ask for more",
                files.paths[0]);
  TRY(describe_output(source, &settings, files.aligned || source->reader.aligned));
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
  sigproc_reader_close(&source->reader);
  free(source->output.frequencies);
}

static ryle_status pass_block(incoherent_source *source, consumer next, int64_t times) {
  const series_format *output = &source->output;
  int64_t flags = output->channels * output->times, flagged;
  TRY(ryle_stream_finish(output->on.device, output->on.stream));
  TRY(sigproc_reader_read(&source->reader, times, output->times, source->samples.host,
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
