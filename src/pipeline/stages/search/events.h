/* Clustering: the boxcars that one burst explains become one event.
 *
 * A burst also shows at wrong DMs and widths, wherever a boxcar's track across the band touches its
 * own. So each boxcar, from the strongest, joins an event that can account for it, or starts one.
 */
#ifndef RYLE_PIPELINE_STAGES_SEARCH_EVENTS_H
#define RYLE_PIPELINE_STAGES_SEARCH_EVENTS_H

#include "formats/pulsar/candidate_png.h"

#include <ryle/search.h>

/* Times count the samples that are searched. */
typedef struct {
  ryle_boxcar boxcar;
  const ryle_search_trial *trial;
  int part; /* the coherent trial, whose searcher found it */
} detection;

enum { BEAM_BITS = 1024 };

typedef struct {
  detection best;
  int64_t members;
  double first, last;                 /* of all members, at the highest channel */
  uint64_t beams[BEAM_BITS / 64];     /* their numbers, modulo BEAM_BITS */
  float zero_dm_snr;                  /* of the best member at DM 0 */
  float by_sweep[CANDIDATE_DM_STEPS]; /* of the best members, at steps of half the width */
  bool closed;                        /* it was reported, and only claims late members now */
  bool dropped;                       /* for now, it counts as interference */
  struct cutout *cutout;              /* or NULL; it is freed with the event */
} burst_event;

typedef struct {
  burst_event *events;
  int64_t count, room;
  double threshold;
} event_list;

/* It reorders the detections. */
ryle_status add_detections(event_list *list, detection *detections, int64_t count);

/* Drops the closed events whose best boxcar ends before `time`. */
void forget_events(event_list *list, int64_t time);
void free_events(event_list *list);

static inline double middle_at_top(const detection *found) {
  return (double)found->boxcar.end - found->boxcar.width / 2.0 - found->trial->sweep;
}

int count_beams(const burst_event *event);

#endif
