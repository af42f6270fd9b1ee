/* A pulsar's signal in one channel: noise times a train of pulses, and then dispersed. It is made
 * by overlap-save on a fixed grid, so that any stretch comes out the same however it is asked for.
 */
#ifndef RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_PULSAR_H
#define RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_PULSAR_H

#include "commands/simulate/signal/noise.h"

#include "commands/simulate/signal/simulator.h"

typedef struct pulsar pulsar;

/* `reach` is the most samples by which a stream is read before or after the time being made. The
 * config's defaults are filled in. */
ryle_status pulsar_create(const point_source *source, const simulator_config *config, int64_t reach,
                          pulsar **made);
void pulsar_destroy(pulsar *self);

/* The most times that one pulsar_prepare serves. */
int64_t pulsar_span(const pulsar *self);

/* Makes the streams for times from `first`. Stream 2 * channel + which comes from the noise of
 * derive_key(key, that number). */
ryle_status pulsar_prepare(pulsar *self, const noise_table *table, uint64_t key, int64_t first);

/* Lets a stream read what was prepared. */
void pulsar_attach(const pulsar *self, int64_t number, noise_stream *stream);

#endif
