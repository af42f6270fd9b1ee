/* ryle run: the products of an observation file, from one pass over its input. */
#include "commands/run/observation.h"
#include "support/options.h"
#include "support/products.h"

static ryle_status observe(const invocation *call, observation_file *file) {
  invocation *calls = file_alloc(file, (size_t)file->product_count * sizeof *calls);
  if (!calls) return OUT_OF_MEMORY();
  ryle_status status = describe_products(file, call, calls);
  if (status == RYLE_OK) status = make_products(calls, file->product_count);
  for (int i = 0; i < file->product_count; i++) free_invocation(&calls[i]);
  return status;
}

static ryle_status run(const invocation *call, void *settings) {
  spell_as_keys(call->arguments[0]);
  observation_file file;
  ryle_status status = read_observation_file(call->arguments[0], &file);
  if (status == RYLE_OK) status = observe(call, &file);
  free_observation_file(&file);
  return status;
}

const command run_command = {
    .name = "run",
    .summary = "Make several products from one pass over one input, as a YAML file lists them",
    .arguments = "FILE.yaml",
    .description =
        "The file names the input and lists the products. Each product has a command, such as "
        "correlate or beamform, and every other key is one of that command's options, without its "
        "dashes. Keys at the top hold for all products, and paths count from the file's folder. "
        "A product that fails does not end the others.",
    .examples = "ryle run night.yaml\n"
                "\n"
                "where night.yaml is\n"
                "\n"
                "  input: [udp://:4000]\n"
                "  antennas: antennas.csv\n"
                "  site: 52.9,6.87,50\n"
                "  channels: 256\n"
                "  products:\n"
                "    - {command: correlate, integrate: 1s, output: night.uvh5}\n"
                "    - {command: beamform, beams: pulsars.csv, output: beam.fil}",
    .least_arguments = 1,
    .most_arguments = 1,
    .common = TAKES_FORCE | TAKES_DEVICE | TAKES_JSON,
    .run = run,
};
