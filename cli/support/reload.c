/* Reading a running job's gains and beams again, at SIGUSR1. */
#include "support/job.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int signals; /* each product counts those that it has served */

static void note_signal(int number) { signals++; }

static ryle_status read_beams(const open_job *opened, ryle_beams **beams) {
  const ryle_beams *first = opened->first_beams;
  TRY(ryle_beams_read(opened->beams_path, beams));
  if ((*beams)->count == first->count && (*beams)->tracked == first->tracked) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "%s must still list %" PRId64 " beams, by %s", opened->beams_path,
              first->count, first->tracked ? "RA and Dec" : "azimuth and elevation");
}

/* Both tables change, or neither. */
static void reload(void *context, ryle_update *update) {
  open_job *opened = context;
  int wanted = signals;
  if (opened->reloads == wanted) return;
  opened->reloads = wanted;
  float *gains = NULL;
  const float *selected = NULL;
  ryle_beams *beams = NULL;
  if ((opened->gains_path && job_read_gains(opened->gains_path, opened, &gains, &selected)) ||
      (opened->beams_path && read_beams(opened, &beams))) {
    ryle_warn("nothing was reloaded: %s", ryle_error());
    free(gains);
    ryle_beams_free(beams);
    return;
  }
  free(opened->new_gains);
  ryle_beams_free(opened->new_beams);
  opened->new_gains = gains;
  update->gains = selected;
  update->beams = opened->new_beams = beams;
  if (!ryle_team_rank(opened->team)) print_message("note", "the tables were reloaded");
}

void job_allow_reload(open_job *opened, const char *gains, const char *beams,
                      const ryle_beams *first) {
  opened->gains_path = gains;
  opened->beams_path = beams;
  opened->first_beams = first;
  /* Products that have no updater can share a beamformer. */
  if (gains || beams) opened->job.updater = reload;
}

void catch_reloads(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
}
