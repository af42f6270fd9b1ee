/* The stage that correlates blocks into integrations of an exact length, and has them written. */
#ifndef RYLE_PIPELINE_INTEGRATOR_H
#define RYLE_PIPELINE_INTEGRATOR_H

#include "pipeline/drain.h"

#include <ryle/correlator.h>

/* One integration, in host memory. */
typedef struct {
  int64_t first, spectra;
  int64_t clean_spectra; /* those in blocks without flags, which `counts` leaves out */
  const void *sums;      /* the correlator's triangle */
  const int64_t *counts; /* NULL if no block had flags */
  const float *scales;   /* as in flow_format */
  ryle_type sum_type;
} integration;

typedef ryle_status integration_writer(void *context, const integration *sums);

typedef struct {
  lane on;
  const flow_format *input;
  ryle_correlator *correlator;
  ryle_correlator_info info;
  int64_t length, counts_offset, scale_bytes;
  integration_writer *write; /* on the drain's thread */
  void *context;
  drain sink;
  drain_slot *slot; /* of the open integration, if there is one */
  int64_t spectra, integrations;
} integrator;

/* `length` is in spectra. Call integrator_close whatever the outcome. */
ryle_status integrator_init(integrator *stage, lane on, const flow_format *input, int64_t length,
                            const char *variant, integration_writer *write, void *context);
ryle_status integrator_take(void *stage, const flow_block *block);

/* If `status` is RYLE_OK, writes a last, shorter integration and waits for the writer. */
ryle_status integrator_close(integrator *stage, ryle_status status);

#endif
