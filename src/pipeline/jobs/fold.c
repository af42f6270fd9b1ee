/* The folding job: dedispersed or read powers -> fold -> the outputs of the profiles and of their
 * overview. */
#include "core/arguments.h"
#include "pipeline/sinks/sink.h"
#include "pipeline/stages/stages.h"

static ryle_status build(product_draft *product, const void *given) {
  ryle_fold_config config;
  ryle_dedispersion_config work;
  TRY(take_struct("config", given, &config, sizeof config));
  TRY(add_dedispersion(product, config.dedispersion, false, &work));
  fold_config folding = {.period = config.period,
                         .polyco = config.polyco,
                         .bins = config.bins,
                         .subintegration_seconds = config.subintegration_seconds,
                         .subintegration_turns = config.subintegration_turns,
                         .dm = work.dm,
                         .detection = work.detection};
  TRY(add_stage(product, &fold_stage, &folding));
  output_config overview = {
      .paths = config.pictures, .kind = &overview_sink, .pulses = config.pulses};
  TRY(add_outputs(product, (output_config){.paths = config.paths,
                                           .secondary = true,
                                           .source = work.source,
                                           .telescope = work.telescope,
                                           .feeds = work.feeds,
                                           .direction = work.direction}));
  return add_output(product, overview);
}

ryle_status ryle_graph_add_fold(ryle_graph *graph, const ryle_product *product,
                                const ryle_fold_config *config, ryle_pulsar_result *result) {
  return graph_add_product(graph, product, build, config, (product_results){.pulsar = result});
}

ryle_status ryle_fold(const ryle_job *job, const ryle_fold_config *config,
                      ryle_pulsar_result *result) {
  ryle_fold_config ours;
  TRY(take_struct("config", config, &ours, sizeof ours));
  return run_alone(job, ours.sigproc, build, config, (product_results){.pulsar = result});
}
