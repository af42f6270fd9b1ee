/* What a format of visibilities provides. Each has a row in correlate.c. */
#ifndef RYLE_PIPELINE_VISIBILITY_SINK_H
#define RYLE_PIPELINE_VISIBILITY_SINK_H

#include "pipeline/front.h"
#include "pipeline/visibilities.h"

typedef struct {
  const front_end *front;
  const ryle_correlate_config *config;
  const char *path, *counts_path; /* of the open files */
  visibilities view;              /* `write` finds its integration here */
  int64_t length;                 /* of a whole integration, in spectra */
  void *state;                    /* the format's; zeroed, state_bytes long */
} sink_context;

typedef struct {
  const char *extension;
  size_t state_bytes;
  ryle_status (*create)(sink_context *sink);
  ryle_status (*write)(sink_context *sink);
  ryle_status (*close)(sink_context *sink, ryle_status status); /* even if `create` failed */
} visibility_sink;

extern const visibility_sink npy_sink, uvh5_sink;

#endif
