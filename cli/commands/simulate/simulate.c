/* ryle simulate: writes what an array would record. */
#include "commands/simulate/settings.h"
#include "core/arguments.h"
#include "core/integers.h"
#include "support/terminal.h"

#include <math.h>
#include <ryle/correlator.h>
#include <stdlib.h>

enum { BLOCK_VALUES = 1 << 20, MOST_BLOCK_VALUES = 1 << 26, LEAST_BLOCK_TIMES = 512 };

typedef struct {
  ryle_antennas view;
  const char *names[RYLE_MAX_RECEIVERS];
  char name_text[RYLE_MAX_RECEIVERS][16];
  double positions[RYLE_MAX_RECEIVERS][3];
} spiral;

typedef struct {
  spiral *built_in;
  ryle_antennas *table;
  const ryle_antennas *antennas;
  ryle_writer *writer;
  ryle_writer_info written;
  sky_simulator *simulator;
  float *block;
} simulation;

/* Steps of the golden angle repeat no baseline, and a dense core keeps the sidelobes low. */
static void lay_out_spiral(int count, double diameter, spiral *array) {
  for (int i = 0; i < count; i++) {
    double radius = diameter / 2 * pow((i + 1.0) / count, 0.8), angle = i * M_PI * (3 - sqrt(5));
    array->positions[i][0] = round(1e6 * radius * sin(angle)) / 1e6;
    array->positions[i][1] = round(1e6 * radius * cos(angle)) / 1e6;
    snprintf(array->name_text[i], sizeof array->name_text[i], "A%02d", i);
    array->names[i] = array->name_text[i];
  }
  array->view = (ryle_antennas){.size = sizeof array->view,
                                .count = count,
                                .names = array->names,
                                .positions = (const double *)array->positions};
}

static ryle_status prepare_array(const invocation *call, simulate_settings *settings,
                                 simulation *job) {
  ryle_writer_config *recording = &settings->recording;
  if (settings->antennas) {
    TRY(ryle_antennas_read(settings->antennas,
                           option_given(call, "site") ? &settings->observer.site : NULL,
                           &job->table));
    if (job->table->site) settings->observer.site = *job->table->site;
    recording->receivers = job->table->count;
    job->antennas = job->table;
    return RYLE_OK;
  }
  TRY(check_range("--receivers", recording->receivers, 1, RYLE_MAX_RECEIVERS));
  job->built_in = calloc(1, sizeof *job->built_in);
  if (!job->built_in) return OUT_OF_MEMORY();
  double usual =
      2 * sqrt((double)recording->receivers) * RYLE_SPEED_OF_LIGHT / recording->frequency;
  lay_out_spiral((int)recording->receivers, settings->diameter > 0 ? settings->diameter : usual,
                 job->built_in);
  job->antennas = &job->built_in->view;
  return RYLE_OK;
}

/* Few bits get the level that loses the least signal, more get headroom, and wide floats 0. */
static double usual_rms(ryle_format format) {
  bool even_steps = format.encoding == RYLE_TWOS_COMPLEMENT || format.encoding == RYLE_HALF_OFFSET;
  switch (format.type & ~RYLE_COMPLEX) {
  case RYLE_I1: return 1;
  case RYLE_I2: return even_steps ? 1 : 2.2;
  case RYLE_E2M1: return 2;
  case RYLE_I4: return 2.8;
  case RYLE_BF16:
  case RYLE_F16:
  case RYLE_F32: return 0;
  default: return ldexp(20, ryle_type_bits(format.type) - 8);
  }
}

static ryle_status create_simulator(const simulate_settings *settings, simulation *job) {
  const ryle_writer_config *recording = &settings->recording;
  simulator_config config = {
      .antennas = job->antennas,
      .sources = settings->sources.items,
      .source_count = settings->sources.count,
      .noise = settings->noise,
      .seed = (uint64_t)settings->seed,
      .polarizations = recording->polarizations,
      .channels = recording->channels,
      .real = !(recording->type & RYLE_COMPLEX),
      .rate = recording->rate,
      .frequency = recording->frequency,
      .sideband = recording->sideband,
      .rms = settings->rms > 0 ? settings->rms : usual_rms(job->written.sample_format),
      .observer = &settings->observer,
      .start = recording->start,
  };
  return simulator_create(&config, &job->simulator);
}

/* After Ctrl-C, the config's `times` are those that were written. */
static ryle_status write_samples(ryle_writer_config *recording, simulation *job) {
  int64_t values = recording->receivers * recording->polarizations * recording->channels *
                   (recording->type & RYLE_COMPLEX ? 2 : 1);
  int64_t block_times = round_up(divide_up(BLOCK_VALUES, values), LEAST_BLOCK_TIMES), done = 0;
  block_times = min64(min64(block_times, divide_up(MOST_BLOCK_VALUES, values)), recording->times);
  job->block = malloc((size_t)(block_times * values) * sizeof *job->block);
  if (!job->block) return OUT_OF_MEMORY();
  do {
    int64_t times = min64(block_times, recording->times - done);
    TRY(simulator_run(job->simulator, done, times, job->block));
    TRY(ryle_writer_write(job->writer, job->block, times));
    done += times;
    show_progress("simulating", (double)done / recording->rate,
                  (double)recording->times / recording->rate, "s");
  } while (done < recording->times && !interrupted());
  end_progress();
  if (done < recording->times)
    ryle_warn("interrupted; the file holds the first %s",
              QUANTITY((double)done / recording->rate, "s"));
  recording->times = done;
  return RYLE_OK;
}

static ryle_status simulate(const invocation *call, simulate_settings *settings, simulation *job) {
  TRY(complete_settings(call, settings));
  TRY(prepare_array(call, settings, job));
  catch_interrupts();
  TRY(ryle_writer_create(call->output, &settings->recording, &job->writer));
  TRY(ryle_writer_describe(job->writer, &job->written));
  TRY(create_simulator(settings, job));
  TRY(write_samples(&settings->recording, job));
  ryle_status status = ryle_writer_close(job->writer, RYLE_OK);
  job->writer = NULL;
  TRY(status);
  if (settings->write_antennas)
    TRY(ryle_antennas_write(settings->write_antennas, call->force, job->antennas));
  return report_simulation(call, settings, &job->written);
}

static ryle_status run_simulate(const invocation *call, void *settings) {
  simulation job = {.written.size = sizeof job.written};
  ryle_status status = simulate(call, settings, &job);
  status = ryle_writer_close(job.writer, status);
  simulator_destroy(job.simulator);
  ryle_antennas_free(job.table);
  free(job.built_in);
  free(job.block);
  return status;
}

const command simulate_command = {
    .name = "simulate",
    .summary = "Write the voltages that an array would record from point sources",
    .description =
        "Writes the voltages that an array would record from point sources and its own "
        "noise, and prints the command that correlates, folds or searches them. The output is raw "
        "(.raw, .bin, .dat, or - for a pipe), "
        ".npy, .vdif, .dada or .guppi.",
    .examples =
        "ryle simulate --source 0.3,0.2 --source -0.5,0.1,0.4 \\\n"
        "  --write-antennas antennas.csv -o sky.raw\n"
        "ryle simulate --receivers 8 --diameter 50km --pols 2 --type i2 \\\n"
        "  --source-radec 05:34:32,+22:00:52 --write-antennas far.csv -o crab.vdif\n"
        "ryle simulate --source 0,0,1,0.5,0,0.3 --pulsar 5.757ms,2.64 --pols 2 -o psr.dada\n"
        "ryle simulate --burst 20ms,30,0.5ms --frequency 600MHz --input-channels 8 -o frb.dada",
    .common = NEEDS_OUTPUT | TAKES_JSON,
    .groups = simulate_groups,
    .settings_bytes = sizeof(simulate_settings),
    .run = run_simulate,
};
