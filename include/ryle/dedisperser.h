/* Coherent dedispersion by overlap-save: FFT, chirp, inverse FFT and detection. It can split each
 * channel in the same pass, try many DMs on one forward FFT, and remove the delays between
 * channels.
 *
 * A dedisperser serves one stream of samples, which calls may cut anywhere without changing the
 * result. Output comes a whole segment at a time. Its times are those of arrival at the centre of
 * each output channel or, with `align`, of the highest one. White noise keeps its power. */
#ifndef RYLE_DEDISPERSER_H
#define RYLE_DEDISPERSER_H

#include <ryle/device.h>
#include <ryle/samples.h>

/* A signal at f Hz is late by RYLE_DISPERSION * DM / f^2 seconds, with the DM in pc / cm^3. */
#define RYLE_DISPERSION (1e12 / 2.41e-4)

typedef struct ryle_dedisperser ryle_dedisperser;

typedef struct {
  size_t size;

  /* Input. */
  ryle_type type;
  ryle_encoding encoding;
  uint32_t order;
  ryle_sideband sideband;    /* the lower one is conjugated */
  int64_t receivers;         /* or beams; each is treated alone; default 1 */
  int64_t polarizations;     /* 1, the default, or 2 */
  int64_t input_channels;    /* default 1 */
  int64_t times;             /* in a buffer of samples */
  const ryle_layout *layout; /* default: receiver, pol, channel, time */
  int64_t flag_times;        /* times that one input flag covers; 0 if no call has flags */
  int64_t flag_channels;     /* input channels that it covers; default 1 */
  double rate;               /* input samples a second, in one channel */
  double frequency;          /* sky frequency at the centre of the whole band, in Hz */
  double channel_spacing;    /* of input channels, in Hz; default: their width, negative if lower */

  /* The work. */
  double dm;         /* in pc / cm^3, not negative */
  const double *dms; /* or, in host memory, dm_count of them */
  int64_t dm_count;
  /* Made of each input channel, which they tile in the direction of channel_spacing; default 1. */
  int64_t channels;
  /* Remove the delays between channels. Voltages keep the phase of each channel's centre. */
  bool align;
  /* These two are in input samples, and by default follow from the DM. The overlap is rounded up,
   * and refused if the smearing exceeds it. With more than one channel, the length is a multiple of
   * 2 * channels; for real input, always of 4 * channels. */
  int64_t fft_length, overlap;
  /* RYLE_CF16 allows transforms in 16 bits where the device and the problem suit them, and
   * RYLE_CF32 does not. The default is the first for samples of up to 8 bits, other than fp8. */
  ryle_type precision;

  /* Output: [dm][receiver][product][channel][time]. The products are each polarisation's voltage,
   * as cf32, or those of the detection, as f32. */
  ryle_detection detection;
  int64_t integration;  /* samples of an output channel in each sum of detected ones; default 1 */
  int64_t output_times; /* in an output buffer; default: the most that one call makes */

  const char *variant; /* default: the fastest that accepts the problem */

  /* Where several dedispersers share a band: its input channels, and the first of this one's.
   * `frequency` is still the whole band's. All then choose the same segments, and line up. */
  int64_t all_channels, first_channel;

  /* Optional, in host memory: the centres of the whole band's input channels, in place of
   * `frequency`. Of channel_spacing only the sign then counts. */
  const double *frequencies;
} ryle_dedisperser_config;

/* The pointers are device memory. Samples and output are aligned to 16 bytes. */
typedef struct {
  size_t size;
  const void *samples;
  int64_t first_time; /* in the buffer */
  int64_t times;      /* 0 is not none, but the default: to the buffer's end */
  /* Optional: [channel / flag_channels][receiver][pol][time / flag_times], for the whole buffer.
   * Samples whose flag is not 0 count as zero, and flag every output that has them within its
   * overlap. */
  const uint8_t *flags;
  void *output;
  int64_t first_output; /* the time in the output buffer at which this call's outputs start */
  /* Optional: [dm][receiver][channel][time], for all products. If flag_times is 0, a call may
   * clear the whole of it. */
  uint8_t *output_flags;
} ryle_dedisperser_args;

typedef struct {
  size_t size;
  const char *variant;
  ryle_type precision; /* of the variant */
  int64_t sample_bytes, flag_bytes, output_bytes, output_flag_bytes;
  int64_t scratch_bytes; /* device memory that the dedisperser holds */
  int64_t products, output_channels, output_times;
  /* These count input samples. */
  int64_t fft_length;
  int64_t segment_step;  /* from one segment to the next: fft_length less the overlap */
  int64_t step;          /* from one output to the next */
  int64_t first_sample;  /* output t, or the first of its sum, belongs to first_sample + t step */
  int64_t before, after; /* it is made of these many before that, and after the next output's */
  int64_t latency;       /* the samples that it takes to make the first output */
  double operations;     /* for a whole buffer of samples */
} ryle_dedisperser_info;

RYLE_API ryle_status ryle_dedisperser_create(ryle_device *device,
                                             const ryle_dedisperser_config *config,
                                             ryle_dedisperser **dedisperser);
RYLE_API void ryle_dedisperser_destroy(ryle_dedisperser *dedisperser);
RYLE_API ryle_status ryle_dedisperser_describe(const ryle_dedisperser *dedisperser,
                                               ryle_dedisperser_info *info);

/* Checks a config and gives the sizes that it leads to, with no device: all of `info` but the
 * variant, the precision and scratch_bytes. It serves to choose `times`. */
RYLE_API ryle_status ryle_dedisperser_sizes(const ryle_dedisperser_config *config,
                                            ryle_dedisperser_info *info);

/* The sky frequency in Hz at the centre of each output channel. */
RYLE_API ryle_status ryle_dedisperser_frequencies(const ryle_dedisperser *dedisperser,
                                                  double *frequencies);

/* The outputs that the next call makes of `times` samples. There are none unless it completes a
 * segment; do not run the next block then. */
RYLE_API int64_t ryle_dedisperser_output_count(const ryle_dedisperser *dedisperser, int64_t times);

/* Only enqueues. Once the latency has passed, a CUDA graph that captures a call on a multiple of
 * segment_step samples may be replayed for the rest of the stream. */
RYLE_API ryle_status ryle_dedisperser_run(ryle_dedisperser *dedisperser, ryle_stream stream,
                                          const ryle_dedisperser_args *args);

/* Ends the stream: writes the remaining `outputs` whose samples have all come, and resets. It uses
 * only the output members of `args`, and may overwrite the buffer up to the end of a segment. */
RYLE_API ryle_status ryle_dedisperser_flush(ryle_dedisperser *dedisperser, ryle_stream stream,
                                            const ryle_dedisperser_args *args, int64_t *outputs);

/* Starts a new stream. */
RYLE_API ryle_status ryle_dedisperser_reset(ryle_dedisperser *dedisperser, ryle_stream stream);

/* As ryle_correlator_variant. */
RYLE_API bool ryle_dedisperser_variant(const ryle_device *device, int index,
                                       ryle_variant_info *info);

#endif
