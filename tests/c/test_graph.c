/* Graphs of several products through the C API, on a small raw recording. */
#include "support.h"

#include <ryle/io.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { TIMES = 24000, RECEIVERS = 2, CHANNELS = 8, BLOCK = 4096, MOST_VALUES = 4 * TIMES };
static const double RATE = 1e6, FREQUENCY = 150e6;
static const ryle_time START = {1700000000, 0};

static char folder[] = "/tmp/ryle-test-XXXXXX";
static float complex samples[TIMES][RECEIVERS];

static const ryle_antennas antennas = {
    .size = sizeof antennas, .count = RECEIVERS, .positions = (const double[]){0, 0, 0, 5, 0, 0}};
static const ryle_channelizer_config bank = {
    .size = sizeof bank, .channels = CHANNELS, .antennas = &antennas};
static const ryle_beams zenith = {
    .size = sizeof zenith, .count = 1, .angles = (const double[]){0, M_PI / 2}};

/* What a sink has been given, and when it is to fail. */
typedef struct {
  float values[MOST_VALUES], weights[MOST_VALUES];
  int64_t count, weight_count, times, failing_time;
  ryle_data first;
  double first_frequency;
  int warnings;
} collection;

static ryle_status collect(void *context, const ryle_data *data) {
  collection *got = context;
  int64_t count = 1;
  for (int axis = 0; axis < data->rank; axis++) count *= data->shape[axis];
  if (data->first_time != got->times) return RYLE_INVALID;
  if (!got->times) {
    got->first = *data;
    got->first_frequency = data->frequencies[0];
  }
  got->times += data->shape[0];
  if (got->failing_time && got->times >= got->failing_time) {
    ryle_set_error("no more room");
    return RYLE_IO_FAILED;
  }
  for (int64_t i = 0; i < count; i++)
    got->weights[got->weight_count++] = data->weights ? data->weights[i] : 1;
  count *= data->type & RYLE_COMPLEX ? 2 : 1;
  memcpy(got->values + got->count, data->values, (size_t)count * sizeof(float));
  got->count += count;
  return RYLE_OK;
}

static void count_warning(void *context, const char *message) {
  ((collection *)context)->warnings++;
}

typedef struct {
  ryle_graph_config config;
  ryle_graph *graph;
  collection *got; /* one for each product, and then one for the graph */
} rig;

static rig start(ryle_device *device, const char *input) {
  ryle_layout axes;
  assert_ok(ryle_layout_parse("time,receiver=2", &axes));
  ryle_reader_config config = {.size = sizeof config,
                               .paths = (const char *[]){input},
                               .path_count = 1,
                               .format = "raw",
                               .type = RYLE_CF32,
                               .axes = &axes,
                               .given = RYLE_FACT_RATE | RYLE_FACT_FREQUENCY | RYLE_FACT_START,
                               .rate = RATE,
                               .frequency = FREQUENCY,
                               .start = START};
  rig made = {.config = {.size = sizeof made.config, .device = device, .block_times = BLOCK},
              .got = calloc(6, sizeof *made.got)};
  require(made.got, "out of memory");
  made.config.on_warning = count_warning;
  made.config.context = &made.got[5];
  assert_ok(ryle_reader_open(&config, &made.config.reader));
  assert_ok(ryle_graph_create(&made.config, &made.graph));
  return made;
}

static void stop(rig used) {
  ryle_graph_destroy(used.graph);
  ryle_reader_close(used.config.reader);
  free(used.got);
}

static ryle_product product_of(rig used, int index, const char *path) {
  return (ryle_product){.size = sizeof(ryle_product),
                        .path = path,
                        .sink = collect,
                        .on_warning = count_warning,
                        .context = &used.got[index]};
}

/* The five jobs, of which the last two share a dedisperser. */
static void add_job(rig used, int job, ryle_product product) {
  static const ryle_dedispersion_config work = {
      .size = sizeof work, .dm = 0.1, .detection = RYLE_STOKES_I, .integration_spectra = 4};
  ryle_channelizer_config own = bank; /* equal, but another */
  ryle_graph *graph = used.graph;
  ryle_correlate_config sums = {
      .size = sizeof sums, .channelizer = &own, .integration_spectra = 512};
  ryle_beamform_config beams = {.size = sizeof beams,
                                .channelizer = &bank,
                                .beams = &zenith,
                                .detection = RYLE_STOKES_I,
                                .integration_spectra = 4};
  ryle_convert_config copy = {.size = sizeof copy, .channelizer = &bank};
  ryle_dedisperse_config series = {.size = sizeof series, .dedispersion = &work};
  ryle_fold_config fold = {.size = sizeof fold,
                           .dedispersion = &work,
                           .period = 1e-3,
                           .bins = 16,
                           .subintegration_seconds = 5e-3};
  assert_ok(job == 0   ? ryle_graph_add_correlate(graph, &product, &sums, NULL)
            : job == 1 ? ryle_graph_add_beamform(graph, &product, &beams, NULL)
            : job == 2 ? ryle_graph_add_convert(graph, &product, &copy, NULL)
            : job == 3 ? ryle_graph_add_dedisperse(graph, &product, &series, NULL)
                       : ryle_graph_add_fold(graph, &product, &fold, NULL));
}

/* The array ends the file, which is then removed. */
static void assert_file_holds(const char *path, const collection *got) {
  size_t bytes = (size_t)got->count * sizeof(float);
  void *tail = malloc(bytes + 1);
  FILE *file = fopen(path, "rb");
  require(tail && bytes && file && !fseek(file, -(long)bytes, SEEK_END) && ftell(file) <= 256 &&
              fread(tail, bytes, 1, file) == 1,
          "%s has another size", path);
  fclose(file);
  unlink(path);
  assert_memory_equal(tail, got->values, bytes);
  free(tail);
}

static void test_products_share_stages_and_give_what_they_give_alone(void **state) {
  static const ryle_content contents[] = {RYLE_VISIBILITY_DATA, RYLE_POWER_DATA, RYLE_VOLTAGE_DATA,
                                          RYLE_POWER_DATA, RYLE_PROFILE_DATA};
  rig all = start(*state, "input");
  for (int job = 0; job < 5; job++) add_job(all, job, product_of(all, job, NULL));
  assert_ok(ryle_graph_run(all.graph));
  assert_int_equal(ryle_graph_count_stages(all.graph, "filter"), 2); /* of fp16, and of floats */
  assert_int_equal(ryle_graph_count_stages(all.graph, "dedisperse"), 1);
  assert_fails(ryle_graph_run(all.graph), RYLE_INVALID, "only once");
  for (int job = 0; job < 5; job++) {
    rig alone = start(*state, "input");
    add_job(alone, job, (ryle_product){.size = sizeof(ryle_product), .path = "alone.npy"});
    assert_ok(ryle_graph_run(alone.graph));
    stop(alone);
    assert_file_holds("alone.npy", &all.got[job]);
    assert_int_equal(all.got[job].first.content, contents[job]);
  }
  /* The first spectrum is centred on sample 63.5, and a sum of four on 12 more. */
  const collection *beams = &all.got[1];
  assert_true(fabs(ryle_time_difference(beams->first.time, START) - 75.5e-6) < 1e-12);
  assert_true(beams->first.seconds == 32e-6 && beams->first_frequency == FREQUENCY - RATE / 2);
  stop(all);
}

static void test_a_product_that_fails_leaves_the_others_whole(void **state) {
  rig all = start(*state, "input");
  all.got[1].failing_time = 100;
  for (int job = 0; job < 3; job++) add_job(all, job, product_of(all, job, job ? NULL : "x.npy"));
  assert_fails(ryle_graph_run(all.graph), RYLE_IO_FAILED, "no more room");
  assert_ok(ryle_graph_outcome(all.graph, 0));
  assert_fails(ryle_graph_outcome(all.graph, 1), RYLE_IO_FAILED, "no more room");
  assert_ok(ryle_graph_outcome(all.graph, 2));
  assert_int_equal(all.got[2].times, TIMES / CHANNELS - 15);
  assert_int_equal(all.got[0].times, 6);
  assert_file_holds("x.npy", &all.got[0]);
  stop(all);
}

static void test_nothing_starts_if_one_product_cannot(void **state) {
  rig all = start(*state, "input");
  add_job(all, 0, product_of(all, 0, "x.npy"));
  ryle_product wrong = product_of(all, 1, "x.fil");
  ryle_correlate_config config = {.size = sizeof config, .channelizer = &bank};
  assert_fails(ryle_graph_add_correlate(all.graph, &wrong, &config, NULL), RYLE_INVALID,
               "cannot hold visibilities");
  add_job(all, 1, product_of(all, 1, "absent/x.npy"));
  assert_fails(ryle_graph_open(all.graph), RYLE_IO_FAILED, "absent");
  assert_ok(ryle_graph_outcome(all.graph, 0));
  assert_fails(ryle_graph_outcome(all.graph, 1), RYLE_IO_FAILED, "absent");
  assert_int_equal(ryle_graph_count_stages(all.graph, "correlate"), 1);
  stop(all);
  assert_true(access("x.npy", F_OK) && access("x.npy.part", F_OK));
}

static void test_weights_reach_the_sink_and_warnings_their_own_handler(void **state) {
  collection elsewhere = {0};
  ryle_on_warning(count_warning, &elsewhere);
  rig all = start(*state, "lossy");
  ryle_channelizer_config plain = {.size = sizeof plain, .antennas = &antennas};
  ryle_beams below = {.size = sizeof below, .count = 1, .angles = (const double[]){0, -1}};
  ryle_product products[] = {product_of(all, 0, NULL), product_of(all, 1, NULL)};
  ryle_correlate_config sums = {.size = sizeof sums};
  ryle_beamform_config beams = {.size = sizeof beams,
                                .channelizer = &plain,
                                .beams = &below,
                                .detection = RYLE_STOKES_I,
                                .integration_spectra = 1000};
  assert_ok(ryle_graph_add_correlate(all.graph, &products[0], &sums, NULL));
  assert_ok(ryle_graph_add_beamform(all.graph, &products[1], &beams, NULL));
  assert_ok(ryle_graph_run(all.graph));
  ryle_on_warning(NULL, NULL);
  assert_true(all.got[0].weights[0] == 1 &&
              fabs(all.got[0].weights[1] - (1 - 600. / TIMES)) < 1e-6);
  /* One of two equal antennas lacks 60% of the second sum. */
  assert_true(all.got[1].weights[0] == 1 && fabsf(all.got[1].weights[1] - 0.7f) < 0.02);
  assert_int_equal(all.got[0].warnings, 0);
  assert_int_equal(all.got[1].warnings, 1); /* of the horizon */
  assert_int_equal(all.got[5].warnings, 1); /* of the NaNs */
  assert_int_equal(elsewhere.warnings, 0);
  stop(all);
}

/* Receiver 1 is late by a delay that grows, and steps where the second span begins. */
static double late_at(double seconds) {
  return 2e-6 + 1e-7 * seconds + 3e-6 * seconds * seconds + (seconds >= 0.012 ? 1e-9 : 0);
}

static ryle_status coherence_with(ryle_device *device, const ryle_delay_polynomials *table,
                                  double *coherence) {
  rig used = start(device, "drifting");
  ryle_channelizer_config delayed = {
      .size = sizeof delayed, .channels = CHANNELS, .polynomials = table};
  ryle_correlate_config config = {.size = sizeof config, .channelizer = &delayed};
  ryle_product product = product_of(used, 0, NULL);
  assert_ok(ryle_graph_add_correlate(used.graph, &product, &config, NULL));
  ryle_status status = ryle_graph_run(used.graph);
  const float *sums = used.got[0].values + 6 * (CHANNELS / 2 + 1);
  *coherence = sums[2] / sqrtf(sums[0] * sums[4]);
  stop(used);
  return status;
}

static void test_polynomials_from_outside_stop_the_fringes(void **state) {
  double coefficients[2][RECEIVERS][3] = {{{0}, {late_at(0), 1e-7, 3e-6}},
                                          {{0}, {late_at(0.012), 1e-7 + 6e-6 * 0.012, 3e-6}}};
  ryle_delay_polynomials table = {.size = sizeof table,
                                  .spans = 2,
                                  .terms = 3,
                                  .starts = (ryle_time[]){START, ryle_time_add(START, 0.012)},
                                  .end = ryle_time_add(START, TIMES / RATE),
                                  .coefficients = &coefficients[0][0][0]};
  double coherence;
  assert_ok(coherence_with(*state, &table, &coherence));
  assert_true(coherence > 0.995);
  assert_ok(coherence_with(*state, NULL, &coherence));
  assert_true(coherence < 0.5);
  table.end = ryle_time_add(START, 0.02);
  assert_fails(coherence_with(*state, &table, &coherence), RYLE_BAD_DATA, "polynomials");
}

static bool save(const char *path) {
  FILE *file = fopen(path, "wb");
  if (!file) return false;
  size_t written = fwrite(samples, sizeof samples, 1, file);
  return !fclose(file) && written;
}

static bool write_inputs(void) {
  double tone = RATE / CHANNELS;
  for (int t = 0; t < TIMES; t++)
    for (int r = 0; r < RECEIVERS; r++) {
      double turns = tone * t / RATE - r * (FREQUENCY + tone) * late_at(t / RATE);
      samples[t][r] = (float complex)cexp(2 * M_PI * I * turns);
    }
  if (!save("drifting")) return false;
  uint32_t state = 1;
  for (int i = 0; i < 2 * TIMES * RECEIVERS; i++) {
    state = state * 1664525 + 1013904223;
    ((float *)samples)[i] = (float)(state >> 24) - 127.5f;
  }
  if (!save("input")) return false;
  for (int t = 1200; t < 1800; t++) samples[t][1] = NAN;
  return save("lossy");
}

int main(void) {
  if (!mkdtemp(folder) || chdir(folder) || !write_inputs()) return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_products_share_stages_and_give_what_they_give_alone),
      cmocka_unit_test(test_a_product_that_fails_leaves_the_others_whole),
      cmocka_unit_test(test_nothing_starts_if_one_product_cannot),
      cmocka_unit_test(test_weights_reach_the_sink_and_warnings_their_own_handler),
      cmocka_unit_test(test_polynomials_from_outside_stop_the_fringes),
  };
  int failures = run_on_each_device(tests);
  return failures || unlink("input") || unlink("lossy") || unlink("drifting") || rmdir(folder);
}
