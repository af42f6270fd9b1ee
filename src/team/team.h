/* Exchanges among the ranks of a team. Every rank makes the same calls on each topic, and each
 * topic belongs to one thread at a time. */
#ifndef RYLE_TEAM_TEAM_H
#define RYLE_TEAM_TEAM_H

#include <ryle/team.h>

/* A graph numbers the topics of its stages from the last of these. */
enum { TOPIC_READING, TOPIC_FAILURE, TOPIC_STAGES };
typedef int team_topic;

enum { TEAM_MOST_RANKS = 1024 };

typedef struct {
  void *data;
  int64_t bytes; /* 0: nothing passes */
} team_buffer;

/* Each array has a buffer for each rank, this one included. */
ryle_status team_exchange(ryle_team *team, team_topic topic, const team_buffer *to,
                          const team_buffer *from);

/* `all` gets `bytes` of each rank. */
ryle_status team_share(ryle_team *team, team_topic topic, const void *mine, int64_t bytes,
                       void *all);

/* Replaces each value by the least on any rank. The team may be NULL. */
ryle_status team_least(ryle_team *team, team_topic topic, int64_t *values, int count);

/* If `status` is a failure, tells the other ranks, and makes every exchange fail from now on.
 * Call it before waiting for a thread that may be in one. It returns `status`. */
ryle_status team_abandon(ryle_team *team, ryle_status status);

/* A stretch of receivers or channels. */
typedef struct {
  int64_t first, count;
} portion;

/* Cuts `total` into portions of whole units, as even as can be. */
static inline portion portion_of(int64_t total, int64_t unit, int rank, int ranks) {
  int64_t units = total / unit, first = units * rank / ranks;
  return (portion){first * unit, (units * (rank + 1) / ranks - first) * unit};
}

#endif
