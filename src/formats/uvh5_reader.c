#include "formats/uvh5_reader.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <inttypes.h>
#include <math.h>
#include <ryle/correlator.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
  MOST_CHANNELS = 1 << 24,
  BATCH_VALUES = 1 << 21,
  MOST_BATCH_ROWS = 1 << 16,
  NAME_BYTES = 96,
  ANTENNA_NAME_BYTES = 257
};

static const char CENTRE_IDS[] = "Header/phase_center_id_array";

static const char *fits_frame(const char *name) {
  static const char *const frames[] = {"ICRS", "FK5", "FK4"};
  for (int i = 0; i < COUNT_OF(frames); i++)
    if (!strcasecmp(name, frames[i])) return frames[i];
  return NULL;
}

static const char *catalogue_entry(const uvh5_reader *reader, const char *key, char *name) {
  snprintf(name, NAME_BYTES, "Header/phase_center_catalog/%.0f/cat_%s", reader->centre_id, key);
  return name;
}

static ryle_status read_centre(uvh5_reader *reader) {
  hdf5_input *file = reader->file;
  uvh5_centre *centre = &reader->centre;
  char name[NAME_BYTES], type[32], frame[32];
  if (hdf5_measure(file, CENTRE_IDS).rows)
    TRY(hdf5_read(file, CENTRE_IDS, AS_DOUBLE, 0, (hdf5_extent){1, 1}, &reader->centre_id));
  hdf5_text(file, catalogue_entry(reader, "type", name), type, sizeof type);
  if (*type) {
    hdf5_text(file, catalogue_entry(reader, "frame", name), frame, sizeof frame);
    centre->direction.ra = hdf5_number(file, catalogue_entry(reader, "lon", name));
    centre->direction.dec = hdf5_number(file, catalogue_entry(reader, "lat", name));
    centre->equinox = hdf5_number(file, catalogue_entry(reader, "epoch", name));
  } else { /* before version 1.1 */
    hdf5_text(file, "Header/phase_type", type, sizeof type);
    hdf5_text(file, "Header/phase_center_frame", frame, sizeof frame);
    centre->direction.ra = hdf5_number(file, "Header/phase_center_ra");
    centre->direction.dec = hdf5_number(file, "Header/phase_center_dec");
    centre->equinox = hdf5_number(file, "Header/phase_center_epoch");
  }
  if (!*type)
    return FAIL(RYLE_BAD_DATA, "%s does not say how it is phased; let pyuvdata write it anew",
                reader->path);
  centre->phased = strcmp(type, "unprojected") != 0 && strcmp(type, "drift") != 0;
  bool fixed = !strcmp(type, "sidereal") || !strcmp(type, "phased");
  if (fixed && isfinite(centre->direction.ra + centre->direction.dec))
    centre->frame = fits_frame(*frame ? frame : "icrs");
  return RYLE_OK;
}

static void read_telescope(uvh5_reader *reader) {
  double ut1_utc = hdf5_number(reader->file, "Header/dut1");
  reader->observer =
      (ryle_observer){.size = sizeof reader->observer,
                      .site = {hdf5_number(reader->file, "Header/latitude") * M_PI / 180,
                               hdf5_number(reader->file, "Header/longitude") * M_PI / 180,
                               hdf5_number(reader->file, "Header/altitude")},
                      .ut1_utc = fabs(ut1_utc) < 1 ? ut1_utc : 0};
  hdf5_text(reader->file, "Header/telescope_name", reader->telescope, sizeof reader->telescope);
  hdf5_text(reader->file, "Header/extra_keywords/FEEDS", reader->feeds, sizeof reader->feeds);
}

static ryle_status allocate(uvh5_reader *reader) {
  int64_t row_values = reader->channels * reader->products;
  reader->batch_rows =
      min64(min64(divide_up(BATCH_VALUES, row_values), MOST_BATCH_ROWS), reader->rows);
  size_t rows = (size_t)reader->batch_rows, values = rows * (size_t)row_values;
  reader->frequencies = calloc(2 * (size_t)reader->channels, sizeof(double));
  reader->uvw = calloc(8 * rows, sizeof(double));
  reader->visibilities = calloc(3 * values, sizeof(float));
  reader->flags = calloc(values, 1);
  if (!reader->frequencies || !reader->uvw || !reader->visibilities || !reader->flags)
    return OUT_OF_MEMORY();
  reader->widths = reader->frequencies + reader->channels;
  reader->times = reader->uvw + 3 * rows;
  reader->antennas[0] = reader->times + rows;
  reader->antennas[1] = reader->antennas[0] + rows;
  reader->centre_ids = reader->antennas[1] + rows;
  reader->seconds = reader->centre_ids + rows;
  reader->weights = reader->visibilities + 2 * values;
  return RYLE_OK;
}

/* Old versions have a leading axis of one spectral window, and one width for all channels. */
static ryle_status read_band(uvh5_reader *reader, hdf5_extent band) {
  TRY(hdf5_read(reader->file, "Header/freq_array", AS_DOUBLE, 0, band, reader->frequencies));
  int64_t widths =
      hdf5_measure(reader->file, "Header/channel_width").rows > 1 ? reader->channels : 1;
  TRY(hdf5_read(reader->file, "Header/channel_width", AS_DOUBLE, 0, (hdf5_extent){widths, 1},
                reader->widths));
  for (int64_t i = 0; i < reader->channels; i++) {
    reader->widths[i] = fabs(reader->widths[i % widths]);
    if (!(fabs(reader->frequencies[i]) + reader->widths[i] < 1e18))
      return FAIL(RYLE_BAD_DATA, "%s: channel %" PRId64 " has no valid frequency or width",
                  reader->path, i);
  }
  return RYLE_OK;
}

ryle_status uvh5_reader_open(const char *path, uvh5_reader *reader) {
  reader->path = path;
  TRY(hdf5_input_open(path, &reader->file));
  hdf5_extent band = hdf5_measure(reader->file, "Header/freq_array");
  reader->rows = hdf5_measure(reader->file, "Data/visdata").rows;
  reader->channels = band.rows * band.row_values;
  reader->products = hdf5_measure(reader->file, "Header/polarization_array").rows;
  if (!reader->rows || !reader->channels || !reader->products)
    return FAIL(RYLE_BAD_DATA, "%s is HDF5, but holds no UVH5 visibilities", path);
  if (reader->channels > MOST_CHANNELS || reader->products > UVH5_MOST_PRODUCTS)
    return FAIL(RYLE_BAD_DATA, "%s has more than the limit of %d channels or %d products", path,
                MOST_CHANNELS, UVH5_MOST_PRODUCTS);
  TRY(allocate(reader));
  TRY(read_band(reader, band));
  TRY(hdf5_read(reader->file, "Header/polarization_array", AS_DOUBLE, 0,
                (hdf5_extent){reader->products, 1}, reader->product_codes));
  read_telescope(reader);
  return read_centre(reader);
}

void uvh5_reader_close(uvh5_reader *reader) {
  hdf5_input_close(reader->file);
  free(reader->frequencies);
  free(reader->uvw);
  free(reader->visibilities);
  free(reader->flags);
}

ryle_status uvh5_select_channels(const uvh5_reader *reader, int64_t first, int64_t *count) {
  TRY(check_range("the first channel", first, 0, reader->channels - 1));
  TRY(check_range("the number of channels", *count, 0, reader->channels - first));
  if (!*count) *count = reader->channels - first;
  return RYLE_OK;
}

ryle_status uvh5_read_rows(uvh5_reader *reader, int64_t first, int64_t rows) {
  hdf5_input *file = reader->file;
  hdf5_extent column = {rows, 1};
  TRY(hdf5_read(file, "Header/uvw_array", AS_DOUBLE, first, (hdf5_extent){rows, 3}, reader->uvw));
  TRY(hdf5_read(file, "Header/time_array", AS_DOUBLE, first, column, reader->times));
  TRY(hdf5_read(file, "Header/ant_1_array", AS_DOUBLE, first, column, reader->antennas[0]));
  TRY(hdf5_read(file, "Header/ant_2_array", AS_DOUBLE, first, column, reader->antennas[1]));
  if (!hdf5_measure(file, CENTRE_IDS).rows) return RYLE_OK;
  return hdf5_read(file, CENTRE_IDS, AS_DOUBLE, first, column, reader->centre_ids);
}

ryle_status uvh5_read_seconds(uvh5_reader *reader, int64_t first, int64_t rows) {
  return hdf5_read(reader->file, "Header/integration_time", AS_DOUBLE, first,
                   (hdf5_extent){rows, 1}, reader->seconds);
}

ryle_status uvh5_read_data(uvh5_reader *reader, int64_t first, int64_t rows) {
  hdf5_extent part = {rows, reader->channels * reader->products};
  TRY(hdf5_read(reader->file, "Data/visdata", AS_COMPLEX_FLOAT, first, part, reader->visibilities));
  TRY(hdf5_read(reader->file, "Data/nsamples", AS_FLOAT, first, part, reader->weights));
  return hdf5_read(reader->file, "Data/flags", AS_FLAG, first, part, reader->flags);
}

ryle_status uvh5_read_antennas(uvh5_reader *reader, uvh5_antennas *antennas) {
  int64_t count = hdf5_measure(reader->file, "Header/antenna_numbers").rows;
  if (count < 1 || count > RYLE_MAX_RECEIVERS)
    return FAIL(RYLE_BAD_DATA, "%s lists %" PRId64 " antennas; it must be from 1 to %d",
                reader->path, count, RYLE_MAX_RECEIVERS);
  *antennas = (uvh5_antennas){reader->path, count, calloc((size_t)count, sizeof *antennas->names),
                              calloc((size_t)count, sizeof *antennas->numbers),
                              calloc((size_t)count, ANTENNA_NAME_BYTES)};
  if (!antennas->names || !antennas->numbers || !antennas->text) return OUT_OF_MEMORY();
  hdf5_texts(reader->file, "Header/antenna_names", count, antennas->text, ANTENNA_NAME_BYTES);
  for (int64_t i = 0; i < count; i++) {
    antennas->names[i] = antennas->text + i * ANTENNA_NAME_BYTES;
    if (!*antennas->names[i])
      return FAIL(RYLE_BAD_DATA, "%s: Header/antenna_names lacks a name", reader->path);
  }
  return hdf5_read(reader->file, "Header/antenna_numbers", AS_DOUBLE, 0, (hdf5_extent){count, 1},
                   antennas->numbers);
}

void uvh5_antennas_free(uvh5_antennas *antennas) {
  free(antennas->names);
  free(antennas->numbers);
  free(antennas->text);
}

/* Numbers mostly count the antennas, so the search starts there. */
ryle_status uvh5_find_antenna(const uvh5_antennas *antennas, double number, int64_t *index) {
  int64_t start = number >= 1 && number <= (double)antennas->count ? (int64_t)number - 1 : 0;
  for (int64_t i = 0; i < antennas->count; i++) {
    *index = (start + i) % antennas->count;
    if (antennas->numbers[*index] == number) return RYLE_OK;
  }
  return FAIL(RYLE_BAD_DATA, "%s has a baseline of antenna %g, which it does not list",
              antennas->path, number);
}
