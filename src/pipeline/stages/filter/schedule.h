/* Which scan each of a filter's spectra belongs to. */
#ifndef RYLE_PIPELINE_STAGES_FILTER_SCHEDULE_H
#define RYLE_PIPELINE_STAGES_FILTER_SCHEDULE_H

#include "pipeline/stages/filter/tracking.h"
#include "pipeline/stages/stages.h"

/* It has no pointers, so that a rank can send it. */
typedef struct {
  ryle_time start, stop;
  ryle_direction direction;
  char name[RYLE_SCAN_NAME_BYTES];
} planned_scan;

typedef struct {
  stage *owner; /* NULL if there are no scans */
  update_source updates;
  team_topic topic;
  planned_scan *planned;
  int64_t count, next;       /* no scan before the second can still come */
  struct begun_scan *latest; /* they are chained */
  int64_t fields;
  int64_t change; /* the spectrum at which a scan starts or stops next */
} scan_schedule;

/* Refuses scans that overlap, or that lack a name, a time or a direction. */
ryle_status check_scans(const ryle_scans *scans);

/* For a stage whose consumers want scans, once its output's times are described. The schedule
 * starts as zeros. Call schedule_close whatever the outcome. */
ryle_status schedule_open(scan_schedule *self, stage *owner, const spectra_maker *spectra);
void schedule_close(scan_schedule *self);

/* Takes any new scans, which hold from the next spectrum on. A team's ranks take those of rank 0.
 */
ryle_status schedule_poll(scan_schedule *self, const spectra_maker *spectra);

/* Begins or ends a scan if that is due, and shortens the input's block to the next such moment.
 * Samples that no scan needs become blank, which saves the filter its work. */
ryle_status schedule_follow(scan_schedule *self, spectra_maker *spectra, delay_tracker *delays,
                            uint8_t *all_flagged, stream_block *block);

/* At the end: a failure if no scan had any spectrum. */
ryle_status schedule_finish(const scan_schedule *self, const spectra_maker *spectra);

#endif
