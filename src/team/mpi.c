/* A team's transport over MPI. Topics are tags, on a communicator of Ryle's own. */
#include "team/mpi.h"

#include "core/error.h"
#include "core/integers.h"

#include <mpi.h>
#include <stdlib.h>

static const int64_t MOST_MESSAGE_BYTES = 1 << 30; /* MPI counts in an int */

struct mpi_link {
  MPI_Comm ranks;
  team_place place;
  bool started_here;
};

struct mpi_exchange {
  int count;
  MPI_Request requests[];
};

static ryle_status check(int result) {
  if (result == MPI_SUCCESS) return RYLE_OK;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(result, text, &(int){0});
  return FAIL(RYLE_IO_FAILED, "MPI failed: %s", text);
}

static ryle_status join_ranks(mpi_link *link) {
  int running, level;
  TRY(check(MPI_Initialized(&running)));
  link->started_here = !running;
  TRY(check(running ? MPI_Query_thread(&level)
                    : MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level)));
  if (level < MPI_THREAD_SERIALIZED)
    return FAIL(RYLE_UNSUPPORTED, "this MPI runs without MPI_THREAD_SERIALIZED");
  TRY(check(MPI_Comm_dup(MPI_COMM_WORLD, &link->ranks)));
  TRY(check(MPI_Comm_set_errhandler(link->ranks, MPI_ERRORS_RETURN)));
  TRY(check(MPI_Comm_rank(link->ranks, &link->place.rank)));
  TRY(check(MPI_Comm_size(link->ranks, &link->place.size)));
  MPI_Comm machine;
  TRY(check(MPI_Comm_split_type(link->ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine)));
  TRY(check(MPI_Comm_rank(machine, &link->place.local_rank)));
  return check(MPI_Comm_free(&machine));
}

static ryle_status join(mpi_link **made, team_place *place) {
  mpi_link *link = calloc(1, sizeof *link);
  if (!link) return OUT_OF_MEMORY();
  ryle_status status = join_ranks(link);
  *place = link->place;
  if (status)
    free(link);
  else
    *made = link;
  return status;
}

static void leave(mpi_link *link) {
  MPI_Comm_free(&link->ranks);
  if (link->started_here) MPI_Finalize();
  free(link);
}

static ryle_status post(const mpi_link *link, team_topic topic, const team_buffer *buffers,
                        bool sending, mpi_exchange *exchange) {
  /* Each rank begins with its neighbour, so that none is the first target of all. */
  for (int step = 1; step <= link->place.size; step++) {
    int rank = (link->place.rank + step) % link->place.size;
    for (int64_t done = 0; done < buffers[rank].bytes; done += MOST_MESSAGE_BYTES) {
      char *data = (char *)buffers[rank].data + done;
      int bytes = (int)min64(buffers[rank].bytes - done, MOST_MESSAGE_BYTES);
      MPI_Request *request = &exchange->requests[exchange->count++];
      TRY(check(sending
                    ? MPI_Isend(data, bytes, MPI_BYTE, rank, (int)topic, link->ranks, request)
                    : MPI_Irecv(data, bytes, MPI_BYTE, rank, (int)topic, link->ranks, request)));
    }
  }
  return RYLE_OK;
}

static ryle_status start(mpi_link *link, team_topic topic, const team_buffer *to,
                         const team_buffer *from, mpi_exchange **exchange) {
  int64_t messages = 0;
  for (int rank = 0; rank < link->place.size; rank++)
    messages += divide_up(to[rank].bytes, MOST_MESSAGE_BYTES) +
                divide_up(from[rank].bytes, MOST_MESSAGE_BYTES);
  *exchange = calloc(1, sizeof **exchange + (size_t)messages * sizeof(MPI_Request));
  if (!*exchange) return OUT_OF_MEMORY();
  TRY(post(link, topic, from, false, *exchange));
  return post(link, topic, to, true, *exchange);
}

static ryle_status test(mpi_exchange *exchange, bool *done) {
  int finished = 0;
  TRY(check(MPI_Testall(exchange->count, exchange->requests, &finished, MPI_STATUSES_IGNORE)));
  *done = finished;
  return RYLE_OK;
}

/* A message this short leaves at once, whether or not the other rank is listening. */
static void tell_failure(mpi_link *link, const char text[static FAILURE_BYTES]) {
  for (int rank = 0; rank < link->place.size; rank++)
    if (rank != link->place.rank)
      MPI_Send(text, FAILURE_BYTES, MPI_BYTE, rank, TOPIC_FAILURE, link->ranks);
}

static bool hear_failure(mpi_link *link, char text[static FAILURE_BYTES]) {
  int arrived = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, TOPIC_FAILURE, link->ranks, &arrived, MPI_STATUS_IGNORE);
  if (arrived)
    MPI_Recv(text, FAILURE_BYTES, MPI_BYTE, MPI_ANY_SOURCE, TOPIC_FAILURE, link->ranks,
             MPI_STATUS_IGNORE);
  return arrived;
}

RYLE_API const mpi_transport ryle_mpi_transport = {join, leave,        start,
                                                   test, tell_failure, hear_failure};
