/* Carries out a band plan on the host: it copies each time series to its place, still packed, and
 * changes signs by flipping bits. */
#ifndef RYLE_SOURCE_REGROUP_H
#define RYLE_SOURCE_REGROUP_H

#include "source/band_plan.h"

enum { SIGN_MASK_BYTES = 16 }; /* two of the longest samples */

typedef struct {
  const band_plan *plan;
  ryle_format recorded, format;
  ryle_shape shape; /* of the output */
  int64_t flag_times;

  /* The source reads into `block`. */
  ryle_reader_buffer input;
  ryle_reader_block block;
  void *widened; /* the same values in `format`; NULL if that is the recorded one */

  int64_t planes;        /* 2 if the parts of a sample lie apart, as they then do in the output */
  int item_bits;         /* that are copied as one: a sample, or in planes a value */
  int64_t row_times;     /* of the output, with padding */
  int64_t *time_offsets; /* [row_times], in the input, in bits */
  int64_t time_step;     /* between those, if they all have one; else 0 */
  uint8_t masks[SIGN_PATTERNS][2][2][SIGN_MASK_BYTES]; /* [signs][parity of time 0][plane] */
  int64_t position;
} regrouper;

/* Both infos get the format of the output. It is wider if a code has no negative, as -128. */
void regroup_open(regrouper *self, const band_plan *plan, ryle_reader_info *info,
                  ryle_reader_info *own);
void regroup_close(regrouper *self);

/* Takes the source's buffer, and makes it the reader's. */
ryle_status regroup_plan(regrouper *self, ryle_reader_buffer *buffer);

/* Fills a caller's block from self->block. A blank one has only flags. */
void regroup_block(regrouper *self, ryle_reader_block *block, bool blank);

#endif
