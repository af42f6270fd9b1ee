#include "filter/schedule.h"

#include "core/arguments.h"

#include <stdlib.h>

static scheduled_table *pop(scheduled_table **list) {
  scheduled_table *table = *list;
  *list = table->next;
  table->next = NULL;
  return table;
}

static scheduled_table **end_of(scheduled_table **list) {
  while (*list) list = &(*list)->next;
  return list;
}

/* It goes last, so that its upload has long finished when it is taken again. */
static void retire_current(table_schedule *schedule) {
  *end_of(&schedule->spare) = schedule->current;
  schedule->current = NULL;
}

static void free_memory(scheduled_table *table, ryle_device *device) {
  ryle_free_host(device, table->host);
  ryle_free(device, table->device);
  table->host = table->device = NULL;
  table->capacity = 0;
}

ryle_status schedule_reserve(table_schedule *schedule, ryle_device *device, int64_t first_spectrum,
                             int64_t bytes, scheduled_table **table) {
  for (const scheduled_table *queued = schedule->pending; queued; queued = queued->next)
    if (queued->first_spectrum > first_spectrum)
      return FAIL(RYLE_INVALID, "from is earlier than that of a previous call; give them in order");
  if (!schedule->spare) schedule->spare = calloc(1, sizeof *schedule->spare);
  scheduled_table *spare = *table = schedule->spare;
  if (!spare) return OUT_OF_MEMORY();
  if (!spare->uploaded) TRY(ryle_event_create(device, &spare->uploaded));
  TRY(ryle_event_finish(device, spare->uploaded));
  spare->first_spectrum = first_spectrum;
  if (spare->capacity >= bytes) return RYLE_OK;
  free_memory(spare, device);
  TRY(ryle_alloc_host(device, bytes, &spare->host));
  TRY(ryle_alloc(device, bytes, &spare->device));
  spare->capacity = bytes;
  return RYLE_OK;
}

ryle_status schedule_add(table_schedule *schedule, ryle_device *device, ryle_stream stream,
                         int64_t bytes) {
  TRY(ryle_upload(device, stream, schedule->spare->device, schedule->spare->host, bytes));
  TRY(ryle_event_record(device, stream, schedule->spare->uploaded));
  scheduled_table *table = pop(&schedule->spare);
  *end_of(&schedule->pending) = table;
  return RYLE_OK;
}

int64_t schedule_seek(table_schedule *schedule, int64_t spectrum) {
  while (schedule->pending && schedule->pending->first_spectrum <= spectrum) {
    retire_current(schedule);
    schedule->current = pop(&schedule->pending);
  }
  return schedule->pending ? schedule->pending->first_spectrum : INT64_MAX;
}

void schedule_clear(table_schedule *schedule) {
  schedule_seek(schedule, INT64_MAX);
  retire_current(schedule);
}

void schedule_free(table_schedule *schedule, ryle_device *device) {
  schedule_clear(schedule);
  while (schedule->spare) {
    scheduled_table *table = pop(&schedule->spare);
    free_memory(table, device);
    if (table->uploaded) ryle_event_destroy(device, table->uploaded);
    free(table);
  }
}
