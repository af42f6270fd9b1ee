/* ryle beamform: from a recording to beams. */
#include "beamform/beamform.h"

#include "core/integers.h"

#include <ryle/output.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  job_options job;
  beam_options beams;
  ryle_beamform_config config;
  const char *gains;
  bool voltages;
} settings;

typedef struct {
  open_job opened;
  ryle_beams *beams;
  char **paths; /* [beam], or NULL if the output is one file */
  float *gains, *taper;
  double *powers;
} session;

static ryle_status parse_stokes(const char *text, void *value) {
  int index;
  TRY(parse_choice(text, (const char *const[]){"i", "iquv", NULL}, &index));
  *(ryle_detection *)value = index ? RYLE_STOKES_IQUV : RYLE_STOKES_I;
  return RYLE_OK;
}

#define AT(member) offsetof(settings, member)

static const option options[] = {
    {"stokes", "NAME", parse_stokes, AT(config.detection), "i (the default) or iquv"},
    {"voltages", NULL, NULL, AT(voltages), ".npy: write voltages instead"},
    {"integrate", "TIME", parse_duration, AT(config.integration_seconds),
     "sum Stokes parameters over this time (default: one spectrum)"},
    {"integrate-spectra", "N", parse_count, AT(config.integration_spectra), "the same, in spectra"},
    {"bits", "N", parse_count, AT(config.bits),
     "8 or 32 (default: 32 in a filterbank, 8 in a recording)"},
    ROLL_OPTION(AT(job)),
    {"incoherent", "FILE", parse_text, AT(config.incoherent_path),
     "also write the sum of the antennas' own Stokes parameters, as .fil or .npy"},
    {"gains", "CSV", parse_input_path, AT(gains),
     "the instrument's gains, which the data are divided by"},
    KURTOSIS_OPTIONS,
    {"telescope", "NAME", parse_text, AT(config.telescope), "for the files' headers"},
    {"variant", "NAME", parse_text, AT(config.beamformer_variant),
     "force a variant of the beamformer"},
    {"filter-variant", "NAME", parse_text, AT(config.filter_variant),
     "force a variant of the filter"},
    {0},
};

static ryle_status check_options(const invocation *call, settings *chosen) {
  ryle_beamform_config *config = &chosen->config;
  bool npy = ryle_path_has_extension(call->output, ".npy");
  if (!chosen->job.antennas) return FAIL(RYLE_INVALID, "beams need --antennas");
  if (chosen->voltages && config->detection)
    return FAIL(RYLE_INVALID, "give --voltages or --stokes, not both");
  const char *sum = config->incoherent_path;
  if (config->bits && config->bits != 32 && npy && (!sum || ryle_path_has_extension(sum, ".npy")))
    return FAIL(RYLE_INVALID, "--bits is %" PRId64 ", but a .npy output has 32", config->bits);
  if (!config->detection && !chosen->voltages &&
      (npy || ryle_path_has_extension(call->output, ".fil")))
    config->detection = RYLE_STOKES_I;
  return RYLE_OK;
}

/* Of several beams, x.fil becomes x_00.fil, x_01.fil and so on. */
static ryle_status name_files(const char *output, session *s) {
  int64_t count = s->beams->count;
  if (count == 1 || ryle_path_has_extension(output, ".npy")) return RYLE_OK;
  const char *extension = strrchr(output, '.');
  if (!extension || strchr(extension, '/'))
    return FAIL(RYLE_INVALID, "the output is %s; for several beams end it in .fil, .dada or .npy",
                output);
  allow_many_files();
  s->paths = calloc((size_t)count, sizeof *s->paths);
  if (!s->paths) return OUT_OF_MEMORY();
  int digits = snprintf(NULL, 0, "%" PRId64, count - 1);
  for (int64_t beam = 0; beam < count; beam++) {
    char *path;
    if (asprintf(&path, "%.*s_%0*" PRId64 "%s", (int)(extension - output), output, digits, beam,
                 extension) < 0)
      return OUT_OF_MEMORY();
    s->paths[beam] = path;
  }
  return RYLE_OK;
}

/* `others` are further outputs, or NULL. */
static ryle_status check_path(const invocation *call, const settings *chosen, const char *path,
                              const char *const others[2]) {
  const char *tables[] = {chosen->job.antennas, chosen->job.delays, chosen->gains,
                          chosen->beams.table};
  if (!path) return RYLE_OK;
  for (int i = 0; i < 2; i++)
    if (others[i] && !strcmp(path, others[i]))
      return FAIL(RYLE_INVALID, "two outputs are called %s", path);
  TRY(ryle_output_check(path, call->force, call->arguments, call->argument_count));
  return ryle_output_check(path, call->force, tables, COUNT_OF(tables));
}

static ryle_status check_paths(const invocation *call, const settings *chosen, const session *s) {
  const char *extras[] = {chosen->config.incoherent_path, chosen->beams.table_output, NULL, NULL};
  for (int i = 0; i < 2; i++) TRY(check_path(call, chosen, extras[i], extras + i + 1));
  for (int64_t beam = 0; beam < (s->paths ? s->beams->count : 1); beam++)
    TRY(check_path(call, chosen, s->paths ? s->paths[beam] : call->output, extras));
  const char *timed[] = {call->output, extras[0] ? extras[0] : ""};
  for (int i = 0; i < COUNT_OF(timed); i++)
    if (ryle_path_has_extension(timed[i], ".fil") || ryle_path_has_extension(timed[i], ".dada"))
      TRY(input_require(&s->opened.input, RYLE_FACT_START, timed[i]));
  return RYLE_OK;
}

static json_t *beam_json(const session *s, int64_t beam) {
  const double *angles = s->beams->angles + 2 * beam;
  bool tracked = s->beams->tracked;
  json_t *row =
      json_pack("{so so sf sf so}", "name", json_text(s->beams->names[beam]), "output",
                json_text(s->paths ? s->paths[beam] : s->opened.job.path),
                tracked ? "ra" : "azimuth", angles[0] * 180 / M_PI, tracked ? "dec" : "elevation",
                angles[1] * 180 / M_PI, "power", json_number(s->powers[beam]));
  if (tracked) return row;
  json_object_set_new(row, "l", json_number(sin(angles[0]) * cos(angles[1])));
  json_object_set_new(row, "m", json_number(cos(angles[0]) * cos(angles[1])));
  return row;
}

static void summarise(const session *s, const ryle_job_result *result, int64_t brightest,
                      FILE *to) {
  int64_t count = s->beams->count;
  fprintf(to, "%" PRId64 " beam%s, %" PRId64 " time%s of %s, %" PRId64 " channel%s", count,
          plural(count), result->integrations, plural(result->integrations),
          QUANTITY((double)result->integration_spectra * result->spectrum_seconds, "s"),
          result->channels, plural(result->channels));
  if (result->flagger.variant) fprintf(to, ", %.3g%% flagged", 100 * result->flagged);
  for (int i = 0; i < 2 && s->paths; i++) {
    fputs(i ? " to " : "\n  written as ", to);
    print_safe(to, s->paths[i ? count - 1 : 0]);
  }
  if (count == 1) return;
  const double *angles = s->beams->angles + 2 * brightest;
  fprintf(to, "\n  brightest: number %" PRId64 " (", brightest);
  print_safe(to, s->beams->names[brightest]);
  fprintf(to, ") at %s %.4f, %.4f degrees", s->beams->tracked ? "RA, Dec" : "az, el",
          angles[0] * 180 / M_PI, angles[1] * 180 / M_PI);
}

static ryle_status report(const invocation *call, const session *s, const ryle_job_result *result) {
  int64_t brightest = 0;
  json_t *rows = json_array();
  for (int64_t beam = 0; beam < s->beams->count; beam++) {
    if (s->powers[beam] > s->powers[brightest]) brightest = beam;
    if (call->json) json_array_append_new(rows, beam_json(s, beam));
  }
  char summary[1024] = "";
  FILE *text = fmemopen(summary, sizeof summary - 1, "w");
  if (text) {
    summarise(s, result, brightest, text);
    fclose(text);
  }
  return job_report(call, &s->opened, result, summary,
                    json_pack("{sI sI sf sf sI so}", "integrations",
                              (json_int_t)result->integrations, "integration_spectra",
                              (json_int_t)result->integration_spectra, "integration_seconds",
                              (double)result->integration_spectra * result->spectrum_seconds,
                              "flagged", result->flagged, "brightest", (json_int_t)brightest,
                              "beams", rows));
}

static ryle_status beamform(const invocation *call, settings *chosen, session *s) {
  ryle_beamform_config *config = &chosen->config;
  open_job *opened = &s->opened;
  TRY(check_options(call, chosen));
  chosen->job.in_team = true;
  TRY(job_open(call, &chosen->job, opened));
  TRY(input_require(&opened->input, RYLE_FACT_RATE | RYLE_FACT_FREQUENCY, "a beam"));
  TRY(choose_beams(call, &chosen->beams, opened, &s->beams));
  TRY(name_files(call->output, s));
  TRY(check_paths(call, chosen, s));
  s->taper = calloc((size_t)opened->antennas.count, sizeof *s->taper);
  s->powers = calloc((size_t)s->beams->count, sizeof *s->powers);
  if (!s->taper || !s->powers) return OUT_OF_MEMORY();
  TRY(choose_taper(&chosen->beams, opened, s->taper));
  if (chosen->gains) TRY(job_read_gains(chosen->gains, opened, &s->gains, &config->gains));
  config->size = sizeof *config;
  config->channelizer = &opened->channelizer;
  config->beams = s->beams;
  config->taper = s->taper;
  config->paths = (const char *const *)s->paths;
  config->powers = s->powers;
  job_allow_reload(opened, chosen->gains, chosen->beams.table, s->beams);
  TRY(job_ready(call->device, opened));
  ryle_job_result result = {.size = sizeof result};
  TRY(ryle_beamform(&opened->job, config, &result));
  if (ryle_team_rank(opened->team)) return RYLE_OK;
  if (chosen->beams.table_output)
    TRY(ryle_beams_write(chosen->beams.table_output, call->force, s->beams));
  return report(call, s, &result);
}

static ryle_status run(const invocation *call, void *chosen) {
  session s = {0};
  ryle_status status = beamform(call, chosen, &s);
  for (int64_t beam = 0; s.paths && beam < s.beams->count; beam++) free(s.paths[beam]);
  free(s.paths);
  free(s.gains);
  free(s.taper);
  free(s.powers);
  ryle_beams_free(s.beams);
  return job_leave(&s.opened, status);
}

const command beamform_command = {
    .name = "beamform",
    .summary = "Form beams, as sigproc filterbanks, DADA voltages or .npy",
    .arguments = "FILE...",
    .description =
        "It needs the antennas, and the input's rate and frequency. A .fil output holds Stokes "
        "parameters and a .dada output voltages; with several beams, x.fil becomes x_0.fil, "
        "x_1.fil and so on. A .npy output holds all beams, as [time][beam][parameter or "
        "pol][channel].",
    .examples = "ryle beamform run.dada --antennas antennas.csv --site 52.915,6.870,50 \\\n"
                "  --channels 512 --beams pulsars.csv --integrate 64us --bits 8 -o psr.fil\n"
                "ryle beamform guppi.*.raw --antennas antennas.csv --site 40.817,-121.471,1019 \\\n"
                "  --channels 16 --gains gains.csv --direction 05:34:32,+22:00:52 -o crab.dada\n"
                "ryle beamform run.dada --antennas antennas.csv --channels 64 \\\n"
                "  --tile 90deg --integrate 1s --write-beams sky.csv -o sky.npy",
    .least_arguments = 1,
    .most_arguments = ANY_NUMBER,
    .common = NEEDS_OUTPUT | TAKES_DEVICE | TAKES_JSON,
    .groups = (const option_group[]){{"Beams", direction_options, AT(beams)},
                                     {"Beamforming", options, 0},
                                     {"Filter bank", filter_options, AT(job)},
                                     {"Array", array_options, AT(job)},
                                     INPUT_OPTION_GROUP(settings, job.input),
                                     {0}},
    .settings_bytes = sizeof(settings),
    .run = run,
};
