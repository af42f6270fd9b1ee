/* ryle convert: a recording's samples, or its spectra, in another format. */
#include "support/job.h"

#include <inttypes.h>
#include <ryle/output.h>
#include <strings.h>

typedef struct {
  job_options job;
  ryle_convert_config config;
} settings;

#define AT(member) MEMBER(settings, member)

static const option options[] = {
    {"output-format", "NAME", parse_text, AT(config.format), "npy, raw, vdif, guppi, dada or dspsr",
     .usual = "by the extension", .aliases = "convert.format"},
    {"output-type", "TYPE", parse_type, AT(config.type), "as stored",
     .usual = "floats in .npy or after a filter, else the input's type", .aliases = "convert.type"},
    {"scale", "FACTOR", parse_positive, AT(config.scale),
     "multiply the values, to fit them to the output's type"},
    ROLL_OPTION(job.roll_seconds),
    {0},
};

static ryle_status convert(const invocation *call, settings *chosen, open_job *opened) {
  TRY(job_open(call, &chosen->job, opened));
  chosen->config.size = sizeof chosen->config;
  chosen->config.channelizer = &opened->channelizer;
  TRY(job_ready(call->device || opened->channelizer.channels ? call->device : "cpu", opened));
  ryle_job_result result = {.size = sizeof result};
  TRY(ryle_convert(&opened->job, &chosen->config, &result));

  ryle_shape shape = opened->input.shape;
  const char *format = chosen->config.format;
  bool vdif = format ? !strcasecmp(format, "vdif") : ryle_path_has_extension(call->output, ".vdif");
  if (vdif && shape.polarizations > 1)
    ryle_warn("VDIF records no polarisations; read them back with `axes` pol=2,channel=%" PRId64,
              result.channels);
  char summary[256];
  snprintf(summary, sizeof summary,
           "%" PRId64 " time%s, %" PRId64 " receiver%s, %" PRId64 " pol%s, %" PRId64
           " channel%s, as %s",
           result.spectra, plural(result.spectra), shape.receivers, plural(shape.receivers),
           shape.polarizations, plural(shape.polarizations), result.channels,
           plural(result.channels), ryle_type_name(result.type));
  return job_report(call, opened, &result, summary, json_object());
}

static ryle_status run(const invocation *call, void *chosen) {
  open_job opened;
  ryle_status status = convert(call, chosen, &opened);
  job_close(&opened);
  return status;
}

const command convert_command = {
    .name = "convert",
    .summary = "Write a recording's samples or spectra as .npy, or in another format",
    .arguments = "FILE...",
    .description = "A .npy output holds floats as [time][receiver][pol][channel]. Missing samples "
                   "become zeros.",
    .examples = "ryle convert run.vdif -o samples.npy\n"
                "ryle convert run.dada --channels 1024 --duration 10ms -o spectra.npy\n"
                "ryle convert run.dada -o run.vdif",
    .least_arguments = 1,
    .most_arguments = ANY_NUMBER,
    .common = NEEDS_OUTPUT | TAKES_DEVICE | TAKES_JSON,
    .groups = (const option_group[]){{"Conversion", options, 0},
                                     {"Filter bank", filter_options, offsetof(settings, job)},
                                     {"Array", array_options, offsetof(settings, job)},
                                     INPUT_OPTION_GROUP(settings, job.input),
                                     {0}},
    .settings_bytes = sizeof(settings),
    .run = run,
};
