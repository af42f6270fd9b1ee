/* For jobs: adding a product's stages to a graph. */
#ifndef RYLE_PIPELINE_GRAPH_PRODUCT_H
#define RYLE_PIPELINE_GRAPH_PRODUCT_H

#include "pipeline/graph/stage.h"

typedef struct {
  ryle_graph *graph;
  ryle_product target; /* the caller's */
  stage_port *end;     /* the stream that the next stage takes; at first, the source's */
} product_draft;

/* Adds all of a product's stages. `config` is the caller's. */
typedef ryle_status product_builder(product_draft *product, const void *config);

/* What a product's report goes to. Either may be NULL. */
typedef struct {
  ryle_job_result *job;
  ryle_pulsar_result *pulsar;
} product_results;

ryle_status graph_add_product(ryle_graph *graph, const ryle_product *target, product_builder *build,
                              const void *config, product_results results);

/* Adds a stage at the product's end, and moves the end to its output. */
ryle_status add_stage(product_draft *product, const stage_kind *kind, const void *config);

/* Runs a job as a graph of one product. `sigproc` may be NULL. */
ryle_status run_alone(const ryle_job *job, const ryle_sigproc_input *sigproc,
                      product_builder *build, const void *config, product_results results);

#endif
