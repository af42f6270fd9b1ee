/* The options of `ryle simulate`. */
#ifndef RYLE_CLI_COMMANDS_SIMULATE_SETTINGS_H
#define RYLE_CLI_COMMANDS_SIMULATE_SETTINGS_H

#include "support/command.h"

#include "commands/simulate/signal/simulator.h"
#include <ryle/writer.h>

enum { MOST_SOURCES = 1024 };

typedef struct {
  point_source items[MOST_SOURCES];
  int count;
} source_list;

typedef struct {
  ryle_writer_config recording;
  bool msb_first, big_endian, imag_first;
  double duration, rms, noise, diameter;
  int64_t seed;
  const char *antennas, *write_antennas;
  ryle_observer observer;
  double polar_motion[2]; /* in arcseconds */
  source_list sources;
} simulate_settings;

extern const option_group simulate_groups[];

/* Or NULL. */
const point_source *first_pulsar(const simulate_settings *settings);
const point_source *first_burst(const simulate_settings *settings);

/* Fills in what the options left out, and refuses those that contradict each other. */
ryle_status complete_settings(const invocation *call, simulate_settings *settings);

/* Says what was written, and gives the command that correlates, folds or searches it. */
ryle_status report_simulation(const invocation *call, const simulate_settings *settings,
                              const ryle_writer_info *written);

#endif
