/* The header of a WAV file, through libsndfile, with what SDR programs add in an auxi chunk. */
#ifndef RYLE_FORMATS_READERS_WAV_HEADER_H
#define RYLE_FORMATS_READERS_WAV_HEADER_H

#include "formats/readers/source.h"

typedef struct {
  int64_t channels;
  int bits;
  ryle_format coding; /* of one channel */
  wide_type wide;
  double rate;
  int64_t data_offset, data_bytes; /* in the input; the size is only what the header says */
  double frequency;                /* this and the start are 0 if they are not told */
  ryle_time start;
} wav_header;

ryle_status read_wav_header(byte_input *input, int64_t offset, wav_header *header);

#endif
