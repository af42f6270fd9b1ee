/* ryle fold: from voltages or sigproc files to a pulsar's profile. */
#include "commands/pulsar/pulsar.h"
#include "core/integers.h"

#include <ryle/output.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  pulsar_options shared;
  ryle_fold_config config;
  ryle_sigproc_input sigproc;
  const char *polyco, *picture;
  bool single_pulses, no_picture;
} settings;

typedef struct {
  pulsar_session session;
  ryle_polyco *polyco;
  ryle_pulse *pulses;
  char *picture;
} folding;

#define AT(member) MEMBER(settings, member)

static const option options[] = {
    {"period", "TIME", parse_duration, AT(config.period),
     "a fixed period, with phase 0 at the input's first sample"},
    {"polyco", "FILE", parse_input_path, AT(polyco),
     "or the polynomials that tempo, or tempo2 -tempo1, makes of a par file", .excludes = "period"},
    {"dm", "DM", parse_number, AT(shared.config.dm), "in pc/cm^3", .usual = "the polyco's"},
    {"bins", "N", parse_count, AT(config.bins), "in a turn",
     .usual = "a power of two, up to 1024, that is no finer than a sample"},
    {"subintegration", "TIME", parse_duration, AT(config.subintegration_seconds),
     "the time that one profile sums", .usual = "all"},
    {"turns", "N", parse_count, AT(config.subintegration_turns), "the same, in turns",
     .excludes = "subintegration"},
    {"single-pulses", NULL, NULL, AT(single_pulses), "the same as --turns 1",
     .excludes = "subintegration turns"},
    {"png", "FILE", parse_output_path, AT(picture), "the picture",
     .usual = "the output's name, as .png"},
    {"no-png", NULL, NULL, AT(no_picture), "draw no picture", .excludes = "png"},
    {"aligned", NULL, NULL, AT(sigproc.aligned),
     "a filterbank's delays between channels have been removed already"},
    ROLL_OPTION(shared.job.roll_seconds),
    {0},
};

static ryle_status check_options(const invocation *call) {
  if (option_given(call, "period") || option_given(call, "polyco")) return RYLE_OK;
  return FAIL(RYLE_INVALID, "give the pulsar's `period`, or a `polyco`");
}

static ryle_status refuse_voltage_options(const invocation *call) {
  static const char *const allowed[] = {"stokes",    "target", "feeds",    "telescope",
                                        "direction", "skip",   "duration", "block"};
  const option *const lists[] = {product_options, transform_options, direction_options,
                                 array_options, input_option_list};
  for (int list = 0; list < COUNT_OF(lists); list++)
    for (const option *each = lists[list]; each->name; each++) {
      bool refused = option_given(call, each->name);
      for (int i = 0; i < COUNT_OF(allowed); i++) refused &= strcmp(each->name, allowed[i]) != 0;
      if (refused)
        return FAIL(RYLE_INVALID, "`%s` is for voltages, but %s holds powers", each->name,
                    call->arguments[0]);
    }
  return RYLE_OK;
}

static ryle_status open_sigproc(const invocation *call, settings *chosen, pulsar_session *session) {
  const input_options *input = &chosen->shared.job.input;
  TRY(refuse_voltage_options(call));
  chosen->sigproc = (ryle_sigproc_input){.size = sizeof chosen->sigproc,
                                         .paths = call->arguments,
                                         .path_count = call->argument_count,
                                         .first_time = input->skip.samples,
                                         .times = input->duration.samples,
                                         .skip = input->skip.seconds,
                                         .duration = input->duration.seconds,
                                         .aligned = chosen->sigproc.aligned};
  chosen->config.sigproc = &chosen->sigproc;
  session->opened.job = job_of(call, &chosen->shared.job);
  session->receivers = session->opened.input.shape.receivers = 1;
  return RYLE_OK;
}

static ryle_status open_source(const invocation *call, settings *chosen, folding *work) {
  ryle_dedispersion_config *dedispersion = &chosen->shared.config;
  dedispersion->size = sizeof *dedispersion;
  if (!dedispersion->detection) dedispersion->detection = RYLE_STOKES_I;
  if (option_given(call, "direction")) dedispersion->direction = &chosen->shared.beams.direction;
  if (chosen->polyco) {
    ryle_polyco_info info = {.size = sizeof info};
    TRY(ryle_polyco_read(chosen->polyco, &work->polyco));
    TRY(ryle_polyco_describe(work->polyco, &info));
    if (!option_given(call, "dm")) dedispersion->dm = info.dm;
  }
  if (!option_given(call, "format") && ryle_is_sigproc(call->arguments[0]))
    return open_sigproc(call, chosen, &work->session);
  if (chosen->sigproc.aligned) return FAIL(RYLE_INVALID, "`aligned` is for filterbanks");
  return pulsar_open(call, &chosen->shared, &work->session);
}

/* An output that ends in .png is the picture, and then there is no archive. */
static ryle_status name_files(const invocation *call, const settings *chosen, folding *work) {
  pulsar_session *session = &work->session;
  const char *output = call->output, *picture = chosen->picture;
  if (output && ryle_path_has_extension(output, ".png")) {
    if (picture || chosen->no_picture)
      return FAIL(RYLE_INVALID, "-o names a picture; end it in .fits or .npy for the profiles");
    picture = output;
    output = session->opened.job.path = NULL;
  }
  if (output) TRY(name_paths(call, output, NULL, 0, session->receivers, &session->outputs));
  const char *extension = output ? strrchr(output, '.') : NULL;
  if (extension && !picture && !chosen->no_picture) {
    if (asprintf(&work->picture, "%.*s.png", (int)(extension - output), output) < 0) {
      work->picture = NULL;
      return OUT_OF_MEMORY();
    }
    picture = work->picture;
  }
  if (!picture) return RYLE_OK;
  if (!ryle_path_has_extension(picture, ".png"))
    return FAIL(RYLE_INVALID, "`png` is %s; end it in .png", picture);
  return name_paths(call, picture, NULL, 0, session->receivers, &session->pictures);
}

static ryle_status report(const invocation *call, const settings *chosen, const folding *work,
                          const ryle_pulsar_result *result) {
  int64_t count = work->session.receivers, best = 0;
  json_t *rows = json_array();
  for (int64_t i = 0; i < count; i++) {
    const ryle_pulse *pulse = &work->pulses[i];
    if (pulse->snr > work->pulses[best].snr || isnan(work->pulses[best].snr)) best = i;
    json_array_append_new(rows, json_pack("{so sf sf}", "snr", json_number(pulse->snr), "phase",
                                          pulse->phase, "width", pulse->width));
  }
  const ryle_pulse *pulse = &work->pulses[best];
  char summary[512], which[80] = "";
  if (count > 1)
    snprintf(which, sizeof which, " in %s %" PRId64 ", the best of %" PRId64,
             work->session.set.beams ? "beam" : "receiver", best, count);
  snprintf(summary, sizeof summary,
           "S/N %.1f%s, for a pulse at phase %.4f that is %.4f wide\n  %s at a period of %.10g s "
           "and DM %.8g: %" PRId64 " bin%s, %" PRId64 " channel%s, %" PRId64 " sub-integration%s",
           pulse->snr, which, pulse->phase, pulse->width,
           QUANTITY((double)result->output_times * result->sample_seconds, "s"), result->period,
           result->dm, result->bins, plural(result->bins), result->channels,
           plural(result->channels), result->subintegrations, plural(result->subintegrations));
  return pulsar_report(call, &chosen->shared, &work->session, result, summary,
                       json_pack("{so so so sf sf sI sI}", "pictures",
                                 paths_json(&work->session.pictures), "snr",
                                 json_number(pulse->snr), "pulses", rows, "period", result->period,
                                 "dm", result->dm, "bins", (json_int_t)result->bins,
                                 "subintegrations", (json_int_t)result->subintegrations));
}

static ryle_status fold(const invocation *call, settings *chosen, folding *work) {
  ryle_fold_config *config = &chosen->config;
  pulsar_session *session = &work->session;
  TRY(check_options(call));
  TRY(open_source(call, chosen, work));
  TRY(name_files(call, chosen, work));
  work->pulses = calloc((size_t)session->receivers, sizeof *work->pulses);
  if (!work->pulses) return OUT_OF_MEMORY();
  config->size = sizeof *config;
  config->dedispersion = &chosen->shared.config;
  config->polyco = work->polyco;
  config->paths = (const char *const *)session->outputs.paths;
  config->pictures = (const char *const *)session->pictures.paths;
  config->pulses = work->pulses;
  if (chosen->single_pulses) config->subintegration_turns = 1;
  TRY(job_ready(call->device, &session->opened));
  ryle_pulsar_result result = {.size = sizeof result};
  TRY(ryle_fold(&session->opened.job, config, &result));
  bool detected_once = config->sigproc && (result.channels == 1 || chosen->sigproc.aligned);
  TRY(report(call, chosen, work, &result));
  if (!option_given(call, "dm") && result.dm == 0 && !chosen->polyco && !detected_once)
    ryle_warn("no dispersion was removed; `dm` gives the pulsar's");
  double turns = (double)result.output_times * result.sample_seconds / result.period;
  if (turns < 0.5 && !chosen->polyco)
    ryle_warn("the input spans only %.2g of a turn; `period` is in seconds unless it has a unit",
              turns);
  return RYLE_OK;
}

static ryle_status run(const invocation *call, void *chosen) {
  folding work = {0};
  ryle_status status = fold(call, chosen, &work);
  pulsar_close(&work.session);
  ryle_polyco_free(work.polyco);
  free(work.pulses);
  free(work.picture);
  return status;
}

const command fold_command = {
    .name = "fold",
    .summary = "Fold a pulsar, from voltages or filterbanks, into PSRFITS and a picture",
    .arguments = "FILE...",
    .description =
        "Voltages are dedispersed coherently. The delays between channels are removed, also from "
        "sigproc filterbanks and search-mode PSRFITS. It prints the signal-to-noise ratio, and "
        "with -o writes fold-mode "
        "PSRFITS (.fits, .ar or .rf) or .npy, as "
        "[sub-integration][receiver][product][channel][bin], and a picture beside it. Each "
        "receiver, or with --antennas each beam, is folded alone.",
    .examples = "ryle fold psr.dada --polyco polyco.dat --channels 64 --bins 512 \\\n"
                "  --stokes iquv --subintegration 10s -o psr.fits\n"
                "ryle fold survey.fil --period 714.52ms --dm 26.76 --single-pulses -o pulses.ar\n"
                "ryle fold psr.tim --period 163.713ms -o psr.png",
    .least_arguments = 1,
    .most_arguments = ANY_NUMBER,
    .common = TAKES_OUTPUT | TAKES_DEVICE | TAKES_JSON,
    .groups = (const option_group[]){{"Folding", options, 0}, PULSAR_OPTION_GROUPS, {0}},
    .settings_bytes = sizeof(settings),
    .run = run,
};
