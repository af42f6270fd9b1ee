/* What a job did, as text or JSON. */
#include "core/integers.h"
#include "job.h"
#include "machine.h"
#include "monitor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
  const char *name, *device, *variant;
} named_stage;

enum { MOST_STAGES = 8 };

static int list_stages(const open_job *opened, const ryle_job_result *result,
                       named_stage stages[static MOST_STAGES]) {
  static const char *const names[] = {"filter", "flagger", "correlator", "beamformer"};
  const ryle_stage all[] = {result->filter, result->flagger, result->correlator,
                            result->beamformer};
  ryle_device_info device = {.size = sizeof device};
  ryle_device_describe(opened->job.device, &device);
  int count = 0;
  for (int i = 0; i < COUNT_OF(all); i++)
    if (all[i].variant)
      stages[count++] = (named_stage){
          names[i], all[i].device == device.kind ? device.name : device_kind_name(all[i].device),
          all[i].variant};
  return count;
}

static json_t *result_json(const open_job *opened, const ryle_job_result *result) {
  named_stage stages[MOST_STAGES];
  json_t *where = json_object();
  for (int i = 0, count = list_stages(opened, result, stages); i < count; i++)
    json_object_set_new(
        where, stages[i].name,
        json_pack("{s:s,s:s}", "device", stages[i].device, "variant", stages[i].variant));
  bool on_sky = !(opened->input.unknown & (RYLE_FACT_RATE | RYLE_FACT_FREQUENCY));
  ryle_shape shape = opened->input.shape;
  return json_pack(
      "{s:o,s:b,s:I,s:I,s:I,s:I,s:I,s:o,s:o,s:o,s:s,s:I,s:o}", "output",
      json_text(opened->job.path), "interrupted",
      result->stopped || (opened->input.packets && interrupted()), "input_samples",
      (json_int_t)result->times, "receivers", (json_int_t)shape.receivers, "polarizations",
      (json_int_t)shape.polarizations, "channels", (json_int_t)result->channels, "spectra",
      (json_int_t)result->spectra, "spectrum_seconds",
      json_number(result->spectrum_seconds > 0 ? result->spectrum_seconds : NAN), "first_frequency",
      json_number(on_sky ? result->first_frequency : NAN), "last_frequency",
      json_number(on_sky ? result->last_frequency : NAN), "type", ryle_type_name(result->type),
      "clipped", (json_int_t)result->clipped, "stages", where);
}

ryle_status job_report(const invocation *call, const open_job *opened,
                       const ryle_job_result *result, const char *summary, json_t *more) {
  end_progress();
  if (ryle_team_rank(opened->team)) {
    json_decref(more);
    return RYLE_OK;
  }
  ryle_packet_counters packets = {.size = sizeof packets};
  if (opened->input.packets) TRY(ryle_reader_packet_counters(opened->job.reader, &packets));
  if (result->stopped)
    ryle_warn("interrupted: %s holds the first %" PRId64 " samples", call->output, result->times);
  if (call->json) {
    json_t *all = result_json(opened, result);
    json_object_update_new(all, more);
    if (opened->input.packets) json_object_set_new(all, "packets", packet_counters_json(&packets));
    if (opened->team) json_object_set_new(all, "ranks", json_integer(ryle_team_size(opened->team)));
    return print_json(all);
  }
  json_decref(more);
  FILE *stream = strcmp(call->output, "-") ? stdout : stderr;
  print_safe(stream, call->output);
  fprintf(stream, "%s: %s\n", opened->job.roll_seconds > 0 ? ", in numbered files" : "", summary);
  if (opened->input.packets) fprintf(stream, "  %-10s %s\n", "packets", PACKET_SUMMARY(&packets));
  named_stage stages[MOST_STAGES];
  for (int i = 0, count = list_stages(opened, result, stages); i < count; i++)
    fprintf(stream, "  %-10s ran on %s (%s)\n", stages[i].name, stages[i].device,
            stages[i].variant);
  return RYLE_OK;
}
