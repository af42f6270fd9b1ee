/* Makes the voltages that an array would record from point sources and its own noise.
 *
 * Sources emit white Gaussian noise. Each receiver gets it with its true delay, whole samples
 * included, and with the phase that this delay has at the sky frequency. */
#ifndef RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_SIMULATOR_H
#define RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_SIMULATOR_H

#include <ryle/tables.h>

typedef struct sky_simulator sky_simulator;

typedef struct {
  bool sidereal; /* it lies at `direction`, and moves with the sky */
  ryle_direction direction;
  double l, m; /* otherwise it stands still, at these cosines to the east and north */
  /* I, Q, U and V. The mean of x conj(x) is I + Q, of y conj(y) I - Q, and of conj(x) y U + iV, so
   * V has the sign that it has in beams and pulsar profiles. */
  double stokes[4];
  /* With a period, in seconds, it is a pulsar, and the flux is that of its peak. The pulses are
   * Gaussian, `width` turns wide at half that (default 0.03), and dispersed. They reach the site at
   * the top of the band half a turn after time 0. */
  double period, dm, width;
  /* Or it is one such pulse, `width` seconds wide (default 0.001), that comes at `arrival`. */
  bool bursts;
  double arrival;
} point_source;

static inline bool is_pulsed(const point_source *source) {
  return source->period != 0 || source->bursts;
}

typedef struct {
  const ryle_antennas *antennas; /* their cable delays apply */
  const point_source *sources;
  int64_t source_count;
  double noise; /* the power of each input's own noise */
  uint64_t seed;
  int64_t polarizations; /* 1, the default, or 2 */
  int64_t channels;      /* default 1; they adjoin, and fall in frequency in the lower sideband */
  bool real;             /* real samples, instead of complex ones */
  double rate;           /* samples a second, in one channel */
  double frequency;      /* sky frequency at the centre of the whole band, in Hz */
  ryle_sideband sideband;
  double rms; /* scales the output so that real values have this rms; default: no scaling */
  const ryle_observer *observer; /* with `start`, for sidereal sources */
  ryle_time start;
} simulator_config;

/* It copies what the config points to. */
ryle_status simulator_create(const simulator_config *config, sky_simulator **simulator);
void simulator_destroy(sky_simulator *simulator);

/* Writes any stretch of the recording as [time][receiver][pol][channel], with pairs if complex. */
ryle_status simulator_run(sky_simulator *simulator, int64_t first_time, int64_t times,
                          float *values);

#endif
