/* A job as a graph of one product. */
#include "core/arguments.h"
#include "pipeline/graph/product.h"

ryle_status run_alone(const ryle_job *given, const ryle_sigproc_input *sigproc,
                      product_builder *build, const void *config, product_results results) {
  ryle_job job;
  TRY(take_struct("job", given, &job, sizeof job));
  if (!sigproc) TRY(check_given("job.reader", job.reader));
  ryle_graph_config input = {.size = sizeof input,
                             .reader = sigproc ? NULL : job.reader,
                             .sigproc = sigproc,
                             .device = job.device,
                             .block_times = job.block_times,
                             .progress = job.progress,
                             .context = job.context};
  ryle_product product = {.size = sizeof product,
                          .path = job.path,
                          .replace = job.replace,
                          .roll_seconds = job.roll_seconds,
                          .updater = job.updater,
                          .context = job.context};
  ryle_graph *graph;
  TRY(ryle_graph_create(&input, &graph));
  ryle_status status = graph_add_product(graph, &product, build, config, results);
  if (status == RYLE_OK) status = ryle_graph_run(graph);
  ryle_graph_destroy(graph);
  return status;
}
