/* Endless streams of white Gaussian noise that can be read anywhere, also between samples. */
#ifndef RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_NOISE_H
#define RYLE_CLI_COMMANDS_SIMULATE_SIGNAL_NOISE_H

#include <stdint.h>

enum { NOISE_LEVELS = 1 << 16, MOST_NOISE_VALUES = 1024 };
enum { NOISE_REACH = 512 }; /* more samples than add_noise reads beyond those that it adds */

/* The quantiles of a Gaussian of variance 1, from which 16 random bits pick. */
typedef struct {
  float levels[NOISE_LEVELS];
} noise_table;

typedef struct {
  const noise_table *table;
  uint64_t key;
  int parts;             /* real values in a sample */
  const float *prepared; /* if not NULL, it is read instead: values from first_prepared on */
  int64_t first_prepared;
} noise_stream;

void fill_noise_table(noise_table *table);

/* A key for the stream `number` among those that derive from `key`. */
uint64_t derive_key(uint64_t key, uint64_t number);

/* Adds amplitude * exp(i phase) * stream(first + lead + t) for each t below `times`. In a real
 * stream, the phase turns the positive frequencies. At most MOST_NOISE_VALUES values are added. */
void add_noise(noise_stream stream, int64_t first, int times, double lead, double amplitude,
               double phase, float *sum);

#endif
