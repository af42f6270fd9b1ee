/* A libFuzzer target for what people type: the tables, and times, sites, directions and axes.
 * Polycos, predictors, par files and sigproc files are here too. Each parser gets every input. */
#include "formats/pulsar/ephemeris.h"
#include "formats/pulsar/power_reader.h"

#include <ryle/bands.h>
#include <ryle/delay_model.h>
#include <ryle/packets.h>
#include <ryle/polyco.h>
#include <ryle/tables.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RECEIVERS = 3, POLS = 2, CHANNELS = 2, INPUTS = RECEIVERS * POLS };

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

static void read_antennas(const char *path, const ryle_site *site) {
  ryle_antennas *antennas;
  if (ryle_antennas_read(path, site, &antennas)) return;
  for (int64_t i = 0; i < antennas->count; i++) CHECK(*antennas->names[i]);
  for (int64_t i = 0; i < 3 * antennas->count; i++) CHECK(isfinite(antennas->positions[i]));
  ryle_antennas_free(antennas);
}

static void read_scans(const char *path) {
  ryle_scans *scans;
  if (ryle_scans_read(path, &scans)) return;
  for (const ryle_scan *each = scans->scans; each < scans->scans + scans->count; each++)
    CHECK(*each->name && ryle_time_difference(each->stop, each->start) > 0);
  ryle_scans_free(scans);
}

static void read_beams(const char *path) {
  ryle_beams *beams;
  if (ryle_beams_read(path, &beams)) return;
  for (int64_t i = 0; i < beams->count; i++)
    CHECK(*beams->names[i] && isfinite(beams->angles[2 * i] + beams->angles[2 * i + 1]));
  ryle_beams_free(beams);
}

static void read_calibration(const char *path, const char *const *names) {
  const ryle_shape shape = {.receivers = RECEIVERS, .polarizations = POLS, .channels = CHANNELS};
  float gains[2 * INPUTS * CHANNELS];
  double delays[INPUTS];
  if (ryle_gains_read(path, names, shape, gains) == RYLE_OK)
    for (int i = 0; i < 2 * INPUTS * CHANNELS; i++) CHECK(isfinite(gains[i]));
  if (ryle_delays_read(path, names, shape, delays) == RYLE_OK)
    for (int i = 0; i < INPUTS; i++) CHECK(isfinite(delays[i]));
}

static void read_bands(const char *path) {
  ryle_bands *bands;
  if (ryle_bands_read(path, &bands)) return;
  for (const ryle_band *row = bands->rows; row < bands->rows + bands->count; row++)
    CHECK(row->channel >= 0 && row->frequency > 0 && (row->pol == 0 || row->pol == 1));
  ryle_bands_free(bands);
}

static void read_delay_model(const char *path, size_t choice) {
  ryle_delay_request request = {.size = sizeof request,
                                .receivers = 2,
                                .names = choice % 2 ? (const char *[]){"A", "B"} : NULL,
                                .seconds = choice % 3 ? 0 : 100,
                                .source = choice % 5 ? NULL : "S"};
  ryle_delay_polynomials *model;
  CHECK(ryle_time_from_mjd(60000, 60, &request.start) == RYLE_OK);
  if (ryle_delay_model_read(path, &request, &model)) return;
  CHECK(model->spans > 0 && model->terms > 0 && model->terms <= 8);
  for (int64_t i = 0; i < model->spans; i++)
    CHECK(ryle_time_difference(i + 1 < model->spans ? model->starts[i + 1] : model->end,
                               model->starts[i]) > 0);
  ryle_delay_model_free(model);
}

static void read_polyco(const char *path) {
  ryle_polyco *polyco;
  if (ryle_polyco_read(path, &polyco)) return;
  ryle_polyco_info info = {.size = sizeof info};
  ryle_pulse_phase phase = {.size = sizeof phase};
  CHECK(ryle_polyco_describe(polyco, &info) == RYLE_OK);
  if (ryle_polyco_phase(polyco, info.last, &phase) == RYLE_OK)
    CHECK(phase.fraction >= 0 && phase.fraction < 1);
  ryle_polyco_free(polyco);
}

static void read_pulsars(const char *path) {
  ephemeris model;
  if (!ephemeris_read(&model, path)) CHECK(*model.name && model.dm >= 0 && *model.text);
  ephemeris_free(&model);
  ryle_beam_pulsar *pulsars;
  if (!ryle_beam_pulsars_read(path, &pulsars) && pulsars)
    CHECK(!(pulsars->dm < 0) && pulsars->period >= 0);
  ryle_beam_pulsars_free(pulsars);
}

static void read_sigproc(const char *path) {
  power_reader reader;
  if (!power_reader_open(&reader, &(ryle_sigproc_input){.paths = &path, .path_count = 1})) {
    int64_t times = reader.header.times;
    size_t count = (size_t)(times * reader.header.channels);
    float *values = calloc(count * (size_t)reader.header.products, sizeof *values);
    uint8_t *flags = calloc(count, 1);
    int64_t flagged;
    CHECK(!power_reader_read(&reader, times, times, values, flags, &flagged));
    free(values);
    free(flags);
  }
  power_reader_close(&reader);
}

static void parse_line(const char *text) {
  ryle_time time;
  ryle_site site;
  ryle_direction direction;
  ryle_layout layout;
  if (ryle_time_parse(text, &time) == RYLE_OK) CHECK(time.fraction >= 0 && time.fraction < 1);
  if (ryle_site_parse(text, &site) == RYLE_OK) CHECK(fabs(site.latitude) <= M_PI / 2);
  if (ryle_direction_parse(text, &direction) == RYLE_OK) CHECK(fabs(direction.dec) <= M_PI / 2);
  ryle_header header = {.size = sizeof header};
  if (ryle_header_parse(text, &header) == RYLE_OK) CHECK(header.bytes > 0 && header.time.bytes > 0);
  if (ryle_layout_parse(text, &layout) == RYLE_OK)
    ryle_layout_resolve(&layout, RYLE_CI8, (ryle_shape){4, 2, 6, 256}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  int file = memfd_create("table", 0);
  CHECK(write(file, bytes, count) == (ssize_t)count);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  read_antennas(path, count % 2 ? NULL : &(ryle_site){0.9, 0.1, 50});
  read_calibration(path, count % 3 ? (const char *[]){"A", "B", "C"} : NULL);
  read_beams(path);
  read_bands(path);
  read_delay_model(path, count);
  read_scans(path);
  read_polyco(path);
  read_pulsars(path);
  read_sigproc(path);
  close(file);

  char *text = strndup((const char *)bytes, count);
  CHECK(text);
  parse_line(text);
  free(text);
  return 0;
}
