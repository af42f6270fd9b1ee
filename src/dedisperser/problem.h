/* A checked dedispersion problem, and what a variant provides to solve it.
 *
 * Segment s is the `length` input samples from s * segment_step. Each output channel takes `bins`
 * of its spectrum, times the chirp and `gain`, through an inverse transform. Of those `bins`
 * samples, the `valid` ones from `lead` on are kept. Neither transform is normalised. */
#ifndef RYLE_DEDISPERSER_PROBLEM_H
#define RYLE_DEDISPERSER_PROBLEM_H

#include "core/buffer.h"
#include "dedisperser/dedisperser_abi.h"
#include "device/variant.h"

#include <ryle/dedisperser.h>

typedef struct {
  sample_buffer samples;
  bool real, lower_sideband;
  int64_t series;                  /* input channels * receivers * polarizations */
  int64_t flag_times, flag_blocks; /* 0 without flags; the flags in one row */
  int64_t flag_channels;
  double rate, frequency, channel_spacing;
  const double *frequencies; /* or NULL; the config's, until a block makes its own copy */
  int64_t highest_channel;   /* of the whole band's output channels */
  int64_t dm_count;
  int64_t channels, output_channels; /* made of one input channel, and of all */
  int64_t first_channel,
      band_channels; /* output channels: the first of these, and a whole band's */
  bool align, half_allowed;

  int64_t decimation; /* input samples to one sample of an output channel */
  int64_t length, segment_step;
  int64_t history_length; /* of the ring that holds what segments still need: a power of two */
  /* In samples of an output channel. The integration divides `lead` and `valid`; if it is a power
   * of two, so does 16. */
  int64_t bins, lead, valid;
  int64_t before, after; /* what a sample is made of; the rest of the overlap is rounding */
  double gain;
  /* The signed bin at the centre of an input channel's output channel j is first_centre +
   * j * centre_step. Bin -k is bin length - k, or for real input conj(bin k). */
  int64_t first_centre, centre_step;

  ryle_detection detection;
  int64_t products, integration;
  int64_t segment_outputs; /* valid / integration */
  int64_t most_segments;   /* in one call */
  int64_t output_times;
  int64_t longest_hold; /* in outputs; 0 unless channels are aligned */
} dedisperser_problem;

/* What the block holds for a variant. */
typedef struct {
  ryle_device *device;
  dedisperser_problem problem;
  const chirp_terms *chirps; /* device memory, as spans have it */
  void *state;               /* the variant's own */
  int64_t scratch_bytes;     /* the variant's create adds to it */
} dedisperser_plan;

typedef ryle_status dedisperser_pass(dedisperser_plan *plan, ryle_stream stream,
                                     const dedisperser_span *span);

/* What is carried from call to call: flags, delay lines and history. The variants of one kind of
 * device share it. */
typedef struct {
  dedisperser_pass *write_flags; /* only if the problem has flags */
  ryle_status (*delay)(dedisperser_plan *plan, ryle_stream stream, const delay_line *line);
  dedisperser_pass *advance; /* ends a call: saves the history and moves the position on */
} dedisperser_carryover;

typedef struct {
  variant_traits traits; /* `declines` gets a dedisperser_problem */
  ryle_type precision;   /* a variant of RYLE_CF16 declines unless half_allowed is set */
  ryle_status (*create)(dedisperser_plan *plan);
  void (*destroy)(dedisperser_plan *plan); /* also called after create failed */
  dedisperser_pass *run;                   /* writes the output of the span's segments, 1 or more */
  const dedisperser_carryover *carryover;
} dedisperser_variant;

extern const variant_table dedisperser_variants;

ryle_status dedisperser_problem_from(const ryle_dedisperser_config *config,
                                     dedisperser_problem *problem);

/* Part of that: from `decimation` to `gain`, and longest_hold. */
ryle_status choose_segments(const ryle_dedisperser_config *config, dedisperser_problem *problem);

/* Here and below, channels count from the first of the problem's own, and may be the band's others.
 */
double output_frequency(const dedisperser_problem *problem, int64_t channel);

/* The chirp of a DM and output channel, and the whole outputs by which that channel is late. */
chirp_terms channel_chirp(const dedisperser_problem *problem, double dm, int64_t channel,
                          int64_t *lateness);

/* Stores the address of `count` items of device memory at `pointer`, and counts them as scratch.
 * They start as zeros. */
ryle_status dedisperser_allocate(dedisperser_plan *plan, int64_t count, size_t size, void *pointer);

static inline double config_dm(const ryle_dedisperser_config *config, int64_t index) {
  return config->dms ? config->dms[index] : config->dm;
}

/* The input samples that one output is made of, and the first of them within a segment. */
static inline int64_t output_window(const dedisperser_problem *problem) {
  return (problem->before + problem->integration + problem->after) * problem->decimation;
}

static inline int64_t first_window(const dedisperser_problem *problem) {
  return (problem->lead - problem->before) * problem->decimation;
}

static inline int64_t output_item_bytes(const dedisperser_problem *problem) {
  return problem->detection == RYLE_VOLTAGES ? 8 : 4;
}

static inline int64_t output_flag_rows(const dedisperser_problem *problem) {
  return problem->dm_count * problem->samples.shape.receivers * problem->output_channels;
}

#endif
