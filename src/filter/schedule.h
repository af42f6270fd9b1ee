/* Tables in device memory, each of which applies from some spectrum on. */
#ifndef RYLE_FILTER_SCHEDULE_H
#define RYLE_FILTER_SCHEDULE_H

#include <ryle/device.h>

typedef struct scheduled_table {
  struct scheduled_table *next;
  int64_t first_spectrum;
  int64_t capacity;     /* in bytes */
  void *host, *device;  /* the caller fills the first, and the schedule uploads it */
  ryle_event *uploaded; /* from then on `host` may change */
  union {
    struct {
      int64_t terms, epoch;
    } delays;
    struct {
      int64_t stride, dc_offset; /* the offset is in floats, and 0 without DC */
    } gains;
  };
} scheduled_table;

/* Start from {0}. Tables are reused, because freeing device memory would wait for the device. */
typedef struct {
  scheduled_table *current, *pending, *spare;
} table_schedule;

/* Gives a table of `bytes` or more to fill. It stays spare until schedule_add takes it. */
ryle_status schedule_reserve(table_schedule *schedule, ryle_device *device, int64_t first_spectrum,
                             int64_t bytes, scheduled_table **table);

/* Uploads and queues the table that was last reserved. */
ryle_status schedule_add(table_schedule *schedule, ryle_device *device, ryle_stream stream,
                         int64_t bytes);

/* Makes `current` the table of `spectrum`, and returns the spectrum at which that ends. */
int64_t schedule_seek(table_schedule *schedule, int64_t spectrum);

void schedule_clear(table_schedule *schedule);
void schedule_free(table_schedule *schedule, ryle_device *device);

#endif
