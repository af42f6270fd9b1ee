/* Reading a running job's gains, beams and scans again, at SIGUSR1. */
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

static void tell_of_reload(const open_job *opened, const char *path, const ryle_update *update) {
  if (!path || ryle_team_rank(opened->team)) return;
  char time[RYLE_TIME_TEXT_BYTES], message[4096];
  bool timed = ryle_time_is_known(update->time) && !ryle_time_format(update->time, 6, time);
  snprintf(message, sizeof message, "%s was reloaded, and holds for %s from sample %" PRId64 "%s%s",
           path, opened->call->output ? opened->call->output : opened->call->command->name,
           update->sample, timed ? ", at " : "", timed ? time : "");
  print_message("note", message);
}

static void reload_scans(open_job *opened, ryle_update *update) {
  int wanted = signals;
  if (opened->scan_reloads == wanted) return;
  opened->scan_reloads = wanted;
  ryle_scans *scans;
  if (ryle_scans_read(opened->scans_path, &scans)) {
    ryle_warn("the scans were not reloaded: %s", ryle_error());
    return;
  }
  ryle_scans_free(opened->new_scans);
  update->scans = opened->new_scans = scans;
  tell_of_reload(opened, opened->scans_path, update);
}

/* Both tables change, or neither. */
static void reload_weights(open_job *opened, ryle_update *update) {
  int wanted = signals;
  if (opened->reloads == wanted) return;
  opened->reloads = wanted;
  float *gains = NULL;
  const float *selected = NULL;
  ryle_beams *beams = NULL;
  if ((opened->gains_path && job_read_gains(opened->gains_path, opened, &gains, &selected)) ||
      (opened->beams_path && read_beams(opened, &beams))) {
    ryle_warn("%s were not reloaded: %s", !opened->beams_path ? "the gains" : "the tables",
              ryle_error());
    free(gains);
    ryle_beams_free(beams);
    return;
  }
  free(opened->new_gains);
  ryle_beams_free(opened->new_beams);
  opened->new_gains = gains;
  update->gains = selected;
  update->beams = opened->new_beams = beams;
  tell_of_reload(opened, opened->gains_path, update);
  tell_of_reload(opened, opened->beams_path, update);
}

static void reload(void *context, ryle_update *update) {
  (update->takes_scans ? reload_scans : reload_weights)(context, update);
}

void job_allow_reload(open_job *opened, const char *gains, const char *beams,
                      const ryle_beams *first) {
  opened->gains_path = gains;
  opened->beams_path = beams;
  opened->first_beams = first;
  /* Products that have no updater can share a beamformer. */
  if (gains || beams) opened->job.updater = reload;
}

void job_allow_new_scans(open_job *opened, const char *path) {
  opened->scans_path = path;
  opened->job.updater = reload;
}

void catch_reloads(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
}
