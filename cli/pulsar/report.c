/* What `ryle dedisperse` and `ryle fold` print. */
#include "core/integers.h"
#include "machine.h"
#include "monitor.h"
#include "pulsar/pulsar.h"

#include <inttypes.h>
#include <math.h>

static json_t *paths_json(const path_list *list) {
  json_t *paths = json_array();
  for (int64_t i = 0; i < list->count; i++) json_array_append_new(paths, json_text(list->paths[i]));
  return paths;
}

static json_t *result_json(const pulsar_session *session, const ryle_pulsar_result *result) {
  char start[RYLE_TIME_TEXT_BYTES];
  bool timed = ryle_time_is_known(result->start) && !ryle_time_format(result->start, -1, start);
  return json_pack(
      "{so so sb sI sI sI sI sI so sf so so sI sI so}", "outputs", paths_json(&session->outputs),
      "pictures", paths_json(&session->pictures), "interrupted", result->stopped, "input_samples",
      (json_int_t)result->times, "samples", (json_int_t)result->output_times, "receivers",
      (json_int_t)session->receivers, "products", (json_int_t)result->products, "channels",
      (json_int_t)result->channels, "start", json_text(timed ? start : NULL), "sample_seconds",
      result->sample_seconds, "first_frequency", json_number(result->first_frequency),
      "last_frequency", json_number(result->last_frequency), "fft_length",
      (json_int_t)result->fft_length, "overlap", (json_int_t)result->overlap, "flagged",
      json_number(result->flagged));
}

static void print_paths(const path_list *list) {
  if (!list->count) return;
  printf("  written as ");
  print_safe(stdout, list->paths[0]);
  if (list->count > 1) {
    printf(" to ");
    print_safe(stdout, list->paths[list->count - 1]);
  }
  printf("\n");
}

ryle_status pulsar_report(const invocation *call, const pulsar_options *options,
                          const pulsar_session *session, const ryle_pulsar_result *result,
                          const char *summary, json_t *more) {
  static const char *const names[] = {"filter", "beamformer", "dedisperser", "folder"};
  const ryle_stage stages[] = {result->filter, result->beamformer, result->dedisperser,
                               result->folder};
  end_progress();
  if (result->stopped) ryle_warn("interrupted after the first %" PRId64 " samples", result->times);
  ryle_packet_counters packets = {.size = sizeof packets};
  bool counted = session->opened.input.packets;
  if (counted) TRY(ryle_reader_packet_counters(session->opened.job.reader, &packets));
  if (!call->json) {
    printf("%s\n", summary);
    if (result->flagged > 0)
      printf("  %.3g%% of the samples were left out\n", 100 * result->flagged);
    print_paths(&session->outputs);
    if (options->job.roll_seconds > 0) printf("  in numbered files\n");
    print_paths(&session->pictures);
    if (counted) printf("  %-11s %s\n", "packets", PACKET_SUMMARY(&packets));
  }
  ryle_device_info device = {.size = sizeof device};
  ryle_device_describe(session->opened.job.device, &device);
  json_t *where = json_object();
  for (int i = 0; i < COUNT_OF(stages); i++) {
    if (!stages[i].variant) continue;
    const char *name =
        stages[i].device == device.kind ? device.name : device_kind_name(stages[i].device);
    json_object_set_new(where, names[i],
                        json_pack("{ss ss}", "device", name, "variant", stages[i].variant));
    if (!call->json) printf("  %-11s ran on %s (%s)\n", names[i], name, stages[i].variant);
  }
  json_t *all = result_json(session, result);
  json_object_set_new(all, "stages", where);
  if (counted) json_object_set_new(all, "packets", packet_counters_json(&packets));
  json_object_update_new(all, more);
  if (call->json)
    TRY(print_json(all));
  else
    json_decref(all);
  const char *table = options->beams.table_output;
  return table ? ryle_beams_write(table, call->force, session->beams) : RYLE_OK;
}
