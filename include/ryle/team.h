/* The processes that mpirun started, which do one job together. Part of libryle-io.
 *
 * Every rank opens the team, gives it to a reader in its config, and runs the same job. Rank 0
 * writes the output. A failure on one rank makes the job fail on all, with that rank's message. */
#ifndef RYLE_TEAM_H
#define RYLE_TEAM_H

#include <ryle/status.h>

typedef struct ryle_team ryle_team;

/* Gives NULL, a team of one, unless an MPI launcher started several ranks. It loads MPI, and starts
 * it unless the caller has, with at least MPI_THREAD_SERIALIZED. */
RYLE_API ryle_status ryle_team_open(ryle_team **team);

/* `status` is the outcome of this rank's work. It returns that, or else another rank's failure.
 * After a failure MPI is left as it is, and the process should exit. */
RYLE_API ryle_status ryle_team_close(ryle_team *team, ryle_status status);

RYLE_API int ryle_team_rank(const ryle_team *team);
RYLE_API int ryle_team_size(const ryle_team *team);

/* The same rank, but among those on this machine: for choosing a GPU. */
RYLE_API int ryle_team_local_rank(const ryle_team *team);

#endif
