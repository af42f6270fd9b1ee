#include "pipeline/stages/search/events.h"

#include "core/error.h"

#include <math.h>
#include <stdlib.h>

static int strongest_first(const void *a, const void *b) {
  const detection *one = a, *other = b;
  if (one->boxcar.snr != other->boxcar.snr) return one->boxcar.snr < other->boxcar.snr ? 1 : -1;
  if (one->trial->dm != other->trial->dm) return one->trial->dm < other->trial->dm ? -1 : 1;
  if (one->boxcar.beam != other->boxcar.beam) return one->boxcar.beam - other->boxcar.beam;
  return (one->boxcar.end > other->boxcar.end) - (one->boxcar.end < other->boxcar.end);
}

/* Whether the weaker would be under the threshold without what leaks into it from the stronger. So
 * a burst that merely crosses stronger interference stays an event of its own. */
static bool explains(const detection *strong, const detection *weak, double threshold) {
  double width = strong->boxcar.width, other = weak->boxcar.width;
  double at_bottom = (double)(strong->boxcar.end - weak->boxcar.end) - (width - other) / 2;
  double slant = strong->trial->sweep - weak->trial->sweep, at_top = at_bottom - slant;
  double reach = (width + other) / 2 + width + 2;
  if ((at_top > reach && at_bottom > reach) || (at_top < -reach && at_bottom < -reach))
    return false;
  /* The samples that the two share, in a mean channel. The factors allow for tails, and for a burst
   * in a part of the band, which a wrong DM smears less. */
  double shared = 3 * fmin(width, other);
  if (fabs(slant) > 32 * other) shared = fmin(shared, 8 * width * other / fabs(slant));
  return weak->boxcar.snr - strong->boxcar.snr * shared / sqrt(width * other) < threshold;
}

static void note_member(burst_event *event, const detection *member) {
  double middle = middle_at_top(member), half = member->boxcar.width / 2.0;
  event->members++;
  event->first = fmin(event->first, middle - half);
  event->last = fmax(event->last, middle + half);
  event->beams[member->boxcar.beam % BEAM_BITS / 64] |= UINT64_C(1) << member->boxcar.beam % 64;
  if (member->trial->dm == 0) event->zero_dm_snr = fmaxf(event->zero_dm_snr, member->boxcar.snr);
  double step = 2 * (member->trial->sweep - event->best.trial->sweep) / event->best.boxcar.width +
                CANDIDATE_DM_STEPS / 2.0;
  if (step >= 0 && step < CANDIDATE_DM_STEPS)
    event->by_sweep[(int)step] = fmaxf(event->by_sweep[(int)step], member->boxcar.snr);
}

static void absorb(burst_event *event, burst_event *weaker) {
  note_member(event, &weaker->best);
  event->members += weaker->members - 1;
  event->first = fmin(event->first, weaker->first);
  event->last = fmax(event->last, weaker->last);
  event->zero_dm_snr = fmaxf(event->zero_dm_snr, weaker->zero_dm_snr);
  for (int i = 0; i < BEAM_BITS / 64; i++) event->beams[i] |= weaker->beams[i];
  free(weaker->cutout);
}

/* The new event takes over the weaker ones of earlier windows that it explains. The list stays in
 * order of strength. */
static ryle_status start_event(event_list *list, const detection *best) {
  if (list->count == list->room) {
    void *more = realloc(list->events, (size_t)(2 * list->room + 16) * sizeof *list->events);
    if (!more) return OUT_OF_MEMORY();
    list->events = more;
    list->room = 2 * list->room + 16;
  }
  burst_event event = {.best = *best, .first = INFINITY, .last = -INFINITY};
  note_member(&event, best);
  int64_t place = 0;
  while (place < list->count && list->events[place].best.boxcar.snr >= best->boxcar.snr) place++;
  int64_t kept = place;
  for (int64_t i = place; i < list->count; i++) {
    burst_event *weaker = &list->events[i];
    if (!weaker->closed && explains(best, &weaker->best, list->threshold))
      absorb(&event, weaker);
    else
      list->events[kept++] = *weaker;
  }
  list->count = kept + 1;
  for (; kept > place; kept--) list->events[kept] = list->events[kept - 1];
  list->events[place] = event;
  return RYLE_OK;
}

/* An event that has been reported also claims what is a little stronger, which would repeat it. */
static burst_event *find_cause(const event_list *list, const detection *found) {
  for (burst_event *event = list->events; event < list->events + list->count; event++) {
    float snr = event->best.boxcar.snr * (event->closed ? 1.2f : 1);
    if (snr >= found->boxcar.snr && explains(&event->best, found, list->threshold)) return event;
  }
  return NULL;
}

ryle_status add_detections(event_list *list, detection *detections, int64_t count) {
  if (count) qsort(detections, (size_t)count, sizeof *detections, strongest_first);
  for (int64_t i = 0; i < count; i++) {
    burst_event *cause = list->count ? find_cause(list, &detections[i]) : NULL;
    if (cause)
      note_member(cause, &detections[i]);
    else
      TRY(start_event(list, &detections[i]));
  }
  return RYLE_OK;
}

void forget_events(event_list *list, int64_t time) {
  int64_t kept = 0;
  for (int64_t i = 0; i < list->count; i++) {
    const burst_event *event = &list->events[i];
    if (!event->closed || event->cutout || event->best.boxcar.end >= time)
      list->events[kept++] = *event;
  }
  list->count = kept;
}

void free_events(event_list *list) {
  for (int64_t i = 0; i < list->count; i++) free(list->events[i].cutout);
  free(list->events);
}

int count_beams(const burst_event *event) {
  int count = 0;
  for (int i = 0; i < BEAM_BITS / 64; i++) count += __builtin_popcountll(event->beams[i]);
  return count;
}
