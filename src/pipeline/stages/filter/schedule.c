#include "pipeline/stages/filter/schedule.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct begun_scan {
  stream_scan scan;
  planned_scan plan;
  const struct begun_scan *before;
} begun_scan;

ryle_status check_scans(const ryle_scans *scans) {
  TRY(take_struct("scans", scans, &(ryle_scans){0}, sizeof *scans));
  TRY(check_range("the count of scans", scans->count, 1, RYLE_MAX_SCANS));
  TRY(check_given("the list of scans", scans->scans));
  for (int64_t i = 0; i < scans->count; i++) {
    const ryle_scan *scan = &scans->scans[i];
    ryle_direction target = scan->direction;
    if (!scan->name || !*scan->name || strlen(scan->name) >= RYLE_SCAN_NAME_BYTES)
      return FAIL(RYLE_INVALID, "scan %" PRId64 " needs a name of under %d bytes", i,
                  RYLE_SCAN_NAME_BYTES);
    if (!ryle_body_name(target) && !(isfinite(target.ra) && fabs(target.dec) <= M_PI_2))
      return FAIL(RYLE_INVALID, "the direction of scan %" PRId64 " must be in radians", i);
    if (!(ryle_time_difference(scan->stop, scan->start) > 0) ||
        (i && ryle_time_difference(scan->start, scan[-1].stop) < 0))
      return FAIL(RYLE_INVALID,
                  "scan %" PRId64 " must stop after it starts, and start after the one before", i);
  }
  return RYLE_OK;
}

/* NULL scans only make room, for what another rank sends. */
static ryle_status replace_plan(scan_schedule *self, const ryle_scan *scans, int64_t count) {
  planned_scan *planned = calloc((size_t)count, sizeof *planned);
  if (!planned) return OUT_OF_MEMORY();
  for (int64_t i = 0; scans && i < count; i++) {
    planned[i] = (planned_scan){scans[i].start, scans[i].stop, scans[i].direction, ""};
    snprintf(planned[i].name, sizeof planned[i].name, "%s", scans[i].name);
  }
  free(self->planned);
  self->planned = planned;
  self->count = count;
  self->next = self->change = 0;
  return RYLE_OK;
}

static int64_t spectrum_from(const spectra_maker *spectra, ryle_time time) {
  return spectra->skipped + first_time_from(&spectra->out->info, time);
}

static ryle_status fail_for_no_scan(const spectra_maker *spectra, int64_t times) {
  char first[RYLE_TIME_TEXT_BYTES], last[RYLE_TIME_TEXT_BYTES];
  TRY(ryle_time_format(stream_time(&spectra->out->info, 0), 3, first));
  TRY(ryle_time_format(stream_time(&spectra->out->info, (double)times), 3, last));
  return FAIL(RYLE_BAD_DATA, "none of the `scans` lies within the input, which runs from %s to %s",
              first, last);
}

ryle_status schedule_open(scan_schedule *self, stage *owner, const spectra_maker *spectra) {
  const scan_source *source = owner->wanted.scans;
  const stream_info *out = &owner->out.info;
  self->owner = owner;
  self->updates = source->updates;
  self->topic = stage_topic(owner);
  TRY(replace_plan(self, source->table->scans, source->table->count));
  if (!out->total_times || is_live(out)) return RYLE_OK;
  for (const planned_scan *each = self->planned; each < self->planned + self->count; each++)
    if (first_time_from(out, each->stop) > 0 &&
        first_time_from(out, each->start) < out->total_times)
      return RYLE_OK;
  return fail_for_no_scan(spectra, out->total_times);
}

void schedule_close(scan_schedule *self) { free(self->planned); }

static ryle_status send_plan(const scan_schedule *self, ryle_team *team) {
  team_buffer to[TEAM_MOST_RANKS] = {0}, from[TEAM_MOST_RANKS] = {0};
  team_buffer plan = {self->planned, self->count * (int64_t)sizeof *self->planned};
  if (ryle_team_rank(team)) from[0] = plan;
  for (int rank = 1; !ryle_team_rank(team) && rank < ryle_team_size(team); rank++) to[rank] = plan;
  return team_exchange(team, self->topic, to, from);
}

ryle_status schedule_poll(scan_schedule *self, const spectra_maker *spectra) {
  if (!self->updates.updater) return RYLE_OK;
  const stream_info *out = &self->owner->out.info;
  const ryle_scans *scans = NULL;
  if (!ryle_team_rank(out->team))
    scans =
        poll_updates(self->updates, out, max64(spectra->made - spectra->skipped, 0), true).scans;
  if (scans) TRY(check_scans(scans));
  int64_t negated = scans ? -scans->count : 0;
  TRY(team_least(out->team, self->topic, &negated, 1));
  if (!negated) return RYLE_OK;
  TRY(replace_plan(self, scans ? scans->scans : NULL, -negated));
  return out->team ? send_plan(self, out->team) : RYLE_OK;
}

static bool same_field(const planned_scan *a, const planned_scan *b) {
  return !strcmp(a->name, b->name) && a->direction.ra == b->direction.ra &&
         a->direction.dec == b->direction.dec;
}

static ryle_status begin_scan(scan_schedule *self, const planned_scan *plan) {
  const begun_scan *known = self->latest;
  while (known && !same_field(&known->plan, plan)) known = known->before;
  begun_scan *begun;
  TRY(stage_alloc(self->owner, 1, sizeof *begun, (void *)&begun));
  *begun = (begun_scan){.scan = {.number = self->latest ? self->latest->scan.number + 1 : 1,
                                 .field = known ? known->scan.field : self->fields++,
                                 .name = begun->plan.name,
                                 .direction = plan->direction,
                                 .start = plan->start,
                                 .stop = plan->stop},
                        .plan = *plan,
                        .before = self->latest};
  self->latest = begun;
  return RYLE_OK;
}

/* A scan that a new plan still has goes on, whenever it now stops. */
static ryle_status change_scan(scan_schedule *self, spectra_maker *spectra, delay_tracker *delays) {
  const planned_scan *plan = NULL;
  self->change = INT64_MAX;
  for (; self->next < self->count; self->next++) {
    const planned_scan *each = &self->planned[self->next];
    int64_t first = spectrum_from(spectra, each->start), end = spectrum_from(spectra, each->stop);
    if (end <= max64(max64(spectra->made, spectra->skipped), first)) continue;
    if (first <= spectra->made) plan = each;
    self->change = plan ? end : first;
    break;
  }
  if (plan && spectra->scan && same_field(plan, &self->latest->plan) &&
      ryle_time_difference(plan->start, self->latest->plan.start) == 0)
    return RYLE_OK;
  spectra_flush(spectra);
  if (plan) TRY(begin_scan(self, plan));
  spectra->scan = plan ? &self->latest->scan : NULL;
  return tracker_aim(delays, spectra);
}

ryle_status schedule_follow(scan_schedule *self, spectra_maker *spectra, delay_tracker *delays,
                            uint8_t *all_flagged, stream_block *block) {
  if (!self->owner) return RYLE_OK;
  if (spectra->made >= self->change) TRY(change_scan(self, spectra, delays));
  int64_t step = spectra->info.step;
  /* No block reaches further. */
  int64_t ahead = min64(self->change - spectra->made,
                        (block->times + spectra->info.latency + 2 * spectra->max_delay) / step + 2);
  block->times = min64(block->times, ryle_filter_input_count(spectra->filter, ahead));
  int64_t unneeded = (spectra->made + ahead) * step - spectra->max_delay - spectra->taken;
  if (spectra->scan || unneeded <= 0) return RYLE_OK;
  block->times = min64(block->times, unneeded);
  block->flags = all_flagged;
  block->blank = true;
  return RYLE_OK;
}

ryle_status schedule_finish(const scan_schedule *self, const spectra_maker *spectra) {
  if (!self->owner || self->latest) return RYLE_OK;
  TRY(check_not_stopped(self->owner));
  return fail_for_no_scan(spectra, spectra->made - spectra->skipped);
}
