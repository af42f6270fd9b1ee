/* What libryle-mpi.so exports, as ryle_mpi_transport. Calls never overlap, and never wait. */
#ifndef RYLE_TEAM_MPI_H
#define RYLE_TEAM_MPI_H

#include "team/team.h"

typedef struct mpi_link mpi_link;
typedef struct mpi_exchange mpi_exchange;

typedef struct {
  int rank, size, local_rank;
} team_place;

enum { FAILURE_BYTES = 1024 };

typedef struct {
  ryle_status (*join)(mpi_link **link, team_place *place); /* waits for all ranks */
  void (*leave)(mpi_link *link);                           /* so does this */
  ryle_status (*start)(mpi_link *link, team_topic topic, const team_buffer *to,
                       const team_buffer *from, mpi_exchange **exchange);
  ryle_status (*test)(mpi_exchange *exchange, bool *done); /* the caller frees it */
  void (*tell_failure)(mpi_link *link, const char text[static FAILURE_BYTES]);
  bool (*hear_failure)(mpi_link *link, char text[static FAILURE_BYTES]);
} mpi_transport;

#endif
