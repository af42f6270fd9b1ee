/* Formats of equal frames, each of which carries its thread, its second and its number in that
 * second. Frames may be missing, invalid, repeated or out of order, with junk between them. */
#ifndef RYLE_FORMATS_READERS_FRAMES_H
#define RYLE_FORMATS_READERS_FRAMES_H

#include "formats/readers/source.h"

enum { MOST_THREADS = 1024 };

typedef struct {
  bool valid; /* if not, the other members may be nonsense */
  int thread_id;
  int64_t second; /* as a ryle_time counts them */
  int64_t number;
} frame_label;

/* Reads a header, and tells whether it is one of this recording's. At least `header_bytes` are
 * there, and more unless the input ends. */
typedef bool frame_decoder(source *, byte_span frame, frame_label *label);

typedef struct frame_stream {
  /* Set by the format. */
  frame_decoder *decode;
  int64_t header_bytes, frame_bytes;
  double header_rate; /* samples a second, or 0 if the header does not tell */

  int64_t frame_times, frames_per_second;
  int64_t depth; /* how many frames may pass one that is late */
  int64_t first_second, first_number;
  int16_t thread_of_id[MOST_THREADS];  /* -1: not among the threads */
  int64_t wrong_seconds[MOST_THREADS]; /* by id: what its clock is ahead */
} frame_stream;

/* For the format's `open`, after set_layout, with cursor.position at or before the first frame. It
 * finds the threads, the rate and the start. */
ryle_status open_frames(source *self, const frame_stream *format);

ryle_status next_frame_piece(source *self, piece *next);
/* Leaves the recording's length in cursor.end_time, having read only both ends of each file. */
ryle_status survey_frames(source *self);
/* Moves to some way before `time`, if the input allows it. */
ryle_status seek_frames(source *self, int64_t time);

/* Takes the coding, layout and station from a whole VDIF header, and the rate if it tells that. */
ryle_status describe_vdif(source *self, const uint8_t *header, double *rate);

typedef struct {
  frame_label label;
  byte_span payload; /* NULL at the input's end; a negative count if even the header is cut */
  int64_t fillers;   /* frames without a header that came before it */
} found_frame;

/* Takes the next frame at or after `position`, and counts the junk before it. */
ryle_status find_frame(source *self, int64_t *position, bool release, found_frame *frame,
                       int64_t *junk);

static inline uint32_t header_word(const uint8_t *header, int index) {
  const uint8_t *b = header + 4 * index;
  return b[0] | b[1] << 8 | b[2] << 16 | (uint32_t)b[3] << 24;
}

#endif
