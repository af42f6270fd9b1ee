/* The pictures of the best candidates. The dedispersed samples round an event are fetched window by
 * window, since the searcher forgets them soon. */
#ifndef RYLE_PIPELINE_STAGES_SEARCH_GALLERY_H
#define RYLE_PIPELINE_STAGES_SEARCH_GALLERY_H

#include "pipeline/stages/search/events.h"
#include "pipeline/stages/search/search.h"

/* Times count the samples of the trial's series. */
typedef struct cutout {
  int64_t first, step; /* of the picture's bins */
  int64_t fetched;     /* up to here */
  candidate_picture picture;
} cutout;

typedef struct {
  cutout **best; /* [room], strongest first */
  int64_t count, room;
} gallery;

/* Fetches, for the events that may be among the best, what the latest window has brought. That held
 * the input's samples from `first` to before `end`. */
ryle_status extend_cutouts(const gallery *all, const stage *self, const search_parts *parts,
                           event_list *list, int64_t first, int64_t end);

/* Takes the cutout of an event that has been reported, once it is complete or the stream `ended`.
 */
void keep_cutout(gallery *all, const stage *self, const search_parts *parts, burst_event *event,
                 bool ended);

void free_gallery(gallery *all);

#endif
