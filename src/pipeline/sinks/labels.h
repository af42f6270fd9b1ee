/* What the headers of a receiver's or a beam's file say of it. */
#ifndef RYLE_PIPELINE_SINKS_LABELS_H
#define RYLE_PIPELINE_SINKS_LABELS_H

#include "formats/pulsar/psrfits.h"
#include "pipeline/sinks/sink.h"

typedef struct {
  const char *source;
  bool located;                /* the direction is known */
  ryle_direction direction;    /* at the files' start, if a beam stands still; else zeros */
  double azimuth_elevation[2]; /* of a beam, at that time */
} receiver_label;

/* `receiver` is one of the stream's, and so may count through the DMs. */
ryle_status label_receiver(const sink *self, int64_t receiver, receiver_label *label);

/* What the two modes of PSRFITS share. */
ryle_status label_psrfits(const sink *self, int64_t receiver, psrfits_config *header);

/* For formats whose headers state the start, and one step from channel to channel. */
ryle_status check_start(const sink *self);
ryle_status check_spacing(const sink *self, double *spacing);

#endif
