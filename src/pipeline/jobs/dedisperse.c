/* The dedispersing job: filter -> flag -> beamform -> dedisperse -> output. */
#include "core/arguments.h"
#include "pipeline/sinks/sink.h"
#include "pipeline/stages/stages.h"

static ryle_status build(product_draft *product, const void *given) {
  ryle_dedisperse_config config;
  ryle_dedispersion_config work;
  TRY(take_struct("config", given, &config, sizeof config));
  if (product->end->info.content != RYLE_VOLTAGE_DATA)
    return FAIL(RYLE_INVALID, "this job needs voltages, but the input is detected already");
  TRY(add_dedispersion(product, config.dedispersion, config.align, &work));
  return add_outputs(product, (output_config){.paths = config.paths,
                                              .source = work.source,
                                              .telescope = work.telescope,
                                              .feeds = work.feeds,
                                              .direction = work.direction,
                                              .bits = config.bits});
}

ryle_status ryle_graph_add_dedisperse(ryle_graph *graph, const ryle_product *product,
                                      const ryle_dedisperse_config *config,
                                      ryle_pulsar_result *result) {
  return graph_add_product(graph, product, build, config, (product_results){.pulsar = result});
}

ryle_status ryle_dedisperse(const ryle_job *job, const ryle_dedisperse_config *config,
                            ryle_pulsar_result *result) {
  return run_alone(job, NULL, build, config, (product_results){.pulsar = result});
}
