/* A team: exchanges that wait without spinning, and that end when any rank fails. */
#include "team/team.h"

#include "core/arguments.h"
#include "core/clock.h"
#include "core/integers.h"
#include "core/module.h"
#include "team/mpi.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* MPI moves data only while it is polled, so the polls rest only once a wait grows long. */
static const double BUSY_SECONDS = 200e-6, REST_SECONDS = 20e-6;

/* A launcher ends all ranks when the first one exits, and they must remove their files first. */
static const double CLEAN_UP_SECONDS = 0.3;

/* The byte after a failure's text tells whether the other ranks' outputs have wrong labels. */
enum { TEXT_BYTES = FAILURE_BYTES - 1 };

struct ryle_team {
  const mpi_transport *mpi;
  mpi_link *link;
  team_place place;
  pthread_mutex_t lock;        /* for MPI and the failure */
  char failure[FAILURE_BYTES]; /* once it is set, MPI is left alone: buffers may be gone */
};

static bool is_one_of_several(void) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
  for (int i = 0; i < COUNT_OF(variables); i++) {
    const char *ranks = getenv(variables[i]);
    if (ranks) return strtol(ranks, NULL, 10) > 1;
  }
  const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
  return getenv("PMIX_RANK") && tasks && strtol(tasks, NULL, 10) > 1;
}

ryle_status ryle_team_open(ryle_team **result) {
  TRY(check_given("team", result));
  *result = NULL;
  if (!is_one_of_several()) return RYLE_OK;
  ryle_team ours = {.lock = PTHREAD_MUTEX_INITIALIZER};
  TRY(module_find("mpi", "MPI", "ryle_mpi_transport", (void **)&ours.mpi));
  TRY(ours.mpi->join(&ours.link, &ours.place));
  TRY(check_range("the number of ranks", ours.place.size, 1, TEAM_MOST_RANKS));
  if (ours.place.size == 1) {
    ours.mpi->leave(ours.link);
    return FAIL(RYLE_UNSUPPORTED, "this launcher is not of the MPI that Ryle was built with");
  }
  *result = malloc(sizeof ours);
  if (!*result) return OUT_OF_MEMORY();
  **result = ours;
  return RYLE_OK;
}

ryle_status ryle_team_close(ryle_team *team, ryle_status status) {
  if (!team) return status;
  if (status == RYLE_OK) status = team_least(team, TOPIC_READING, &(int64_t){0}, 1);
  if (team_abandon(team, status))
    sleep_seconds(CLEAN_UP_SECONDS);
  else
    team->mpi->leave(team->link);
  free(team);
  return status;
}

int ryle_team_rank(const ryle_team *team) { return team ? team->place.rank : 0; }
int ryle_team_size(const ryle_team *team) { return team ? team->place.size : 1; }
int ryle_team_local_rank(const ryle_team *team) { return team ? team->place.local_rank : 0; }

ryle_status team_abandon(ryle_team *team, ryle_status status) {
  if (!team || status == RYLE_OK) return status;
  pthread_mutex_lock(&team->lock);
  if (!*team->failure) {
    snprintf(team->failure, TEXT_BYTES, "rank %d: %s", team->place.rank, ryle_error());
    team->failure[TEXT_BYTES] = (char)(status == RYLE_MISLABELLED);
    team->mpi->tell_failure(team->link, team->failure);
  }
  ryle_set_error("%s", team->failure);
  pthread_mutex_unlock(&team->lock);
  return status;
}

/* Under the lock. */
static ryle_status advance(ryle_team *team, team_topic topic, const team_buffer *to,
                           const team_buffer *from, mpi_exchange **exchange, bool *done) {
  if (*team->failure || team->mpi->hear_failure(team->link, team->failure))
    return FAIL(team->failure[TEXT_BYTES] ? RYLE_MISLABELLED : RYLE_IO_FAILED, "%s", team->failure);
  if (!*exchange) TRY(team->mpi->start(team->link, topic, to, from, exchange));
  return team->mpi->test(*exchange, done);
}

ryle_status team_exchange(ryle_team *team, team_topic topic, const team_buffer *to,
                          const team_buffer *from) {
  mpi_exchange *exchange = NULL;
  ryle_status status = RYLE_OK;
  double began = clock_seconds();
  for (bool done = false; !done && !status;) {
    if (clock_seconds() - began > BUSY_SECONDS) sleep_seconds(REST_SECONDS);
    pthread_mutex_lock(&team->lock);
    status = advance(team, topic, to, from, &exchange, &done);
    pthread_mutex_unlock(&team->lock);
  }
  team_abandon(team, status);
  free(exchange);
  return status;
}

ryle_status team_share(ryle_team *team, team_topic topic, const void *mine, int64_t bytes,
                       void *all) {
  team_buffer to[TEAM_MOST_RANKS], from[TEAM_MOST_RANKS];
  for (int rank = 0; rank < team->place.size; rank++) {
    to[rank] = (team_buffer){(void *)mine, bytes};
    from[rank] = (team_buffer){(char *)all + rank * bytes, bytes};
  }
  return team_exchange(team, topic, to, from);
}

ryle_status team_least(ryle_team *team, team_topic topic, int64_t *values, int count) {
  if (!team) return RYLE_OK;
  int64_t *all = calloc((size_t)team->place.size * (size_t)count, sizeof *all);
  if (!all) return OUT_OF_MEMORY();
  ryle_status status = team_share(team, topic, values, count * (int64_t)sizeof *values, all);
  for (int i = 0; !status && i < team->place.size * count; i++)
    values[i % count] = min64(values[i % count], all[i]);
  free(all);
  return status;
}
