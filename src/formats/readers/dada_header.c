#include "formats/readers/dada_header.h"

#include <math.h>

enum { USUAL_HEADER_BYTES = 4096 };

/* The text ends at the first NUL, if not at the header's end. */
static ryle_status peek_text(source *self, int64_t offset, int64_t bytes, keywords *header) {
  *header = (keywords){0};
  TRY(input_peek(self->input, offset, bytes, &header->text));
  header->text.count = (int64_t)strnlen((const char *)header->text.bytes, header->text.count);
  header->text = without_byte_order_mark(header->text);
  return RYLE_OK;
}

ryle_status is_dada_header(source *self, int64_t offset, bool *found) {
  static const char *const keys[] = {"HEADER", "HDR_SIZE", "HDR_VERSION", "UTC_START", "OBS_OFFSET",
                                     "TSAMP",  "NBIT",     "NDIM",        "NPOL"};
  keywords header;
  TRY(peek_text(self, offset, USUAL_HEADER_BYTES, &header));
  int count = 0;
  for (int i = 0; i < COUNT_OF(keys); i++) count += has_keyword(header, keys[i]);
  *found = count >= 2;
  /* Samples that happen to have no zero can lie between `offset` and a later header. */
  for (int64_t i = 0; i < min64(header.text.count, 64); i++)
    *found &= header.text.bytes[i] >= ' ' || strchr("\t\r\n", header.text.bytes[i]);
  return RYLE_OK;
}

ryle_status read_dada_header(source *self, int64_t offset, keywords *header, int64_t *bytes) {
  *bytes = 0;
  /* HDR_SIZE may lie beyond the usual size, if the text goes on. */
  for (int64_t size = USUAL_HEADER_BYTES; size <= RYLE_READER_MAX_HEADER_BYTES; size *= 2) {
    TRY(peek_text(self, offset, size, header));
    bool goes_on = header->text.count >= size - 3;
    while (goes_on && header->text.count && header->text.bytes[header->text.count - 1] != '\n')
      header->text.count--;
    TRY(keyword_integer(*header, "HDR_SIZE", 1, RYLE_READER_MAX_HEADER_BYTES, bytes));
    if (*bytes || !goes_on) break;
  }
  if (!*bytes) *bytes = USUAL_HEADER_BYTES;
  return peek_text(self, offset, *bytes, header);
}

/* UTC_START often drops a fraction of a second that MJD_START has, and MJD_START is often rounded.
 */
ryle_status read_dada_epoch(keywords header, ryle_time *epoch) {
  char utc[TEXT_BYTES], mjd[TEXT_BYTES];
  ryle_time precise = *epoch = (ryle_time){0};
  ryle_status status =
      keyword_text(header, "MJD_START", mjd) ? ryle_time_parse(mjd, &precise) : RYLE_OK;
  if (keyword_text(header, "UTC_START", utc)) status = ryle_time_parse(utc, epoch);
  if (status != RYLE_OK) *epoch = (ryle_time){0};
  double picoseconds = 0, later = ryle_time_difference(precise, *epoch);
  bool has_fraction = strlen(mjd) >= strlen("60000.123456789012") && later > 1e-6 && later < 1;
  keyword_real(header, "PICOSECONDS", &picoseconds);
  if (!ryle_time_is_known(*epoch) || (!epoch->fraction && !picoseconds && has_fraction))
    *epoch = precise;
  else if (fabs(picoseconds) < 1e12)
    *epoch = ryle_time_add(*epoch, 1e-12 * picoseconds);
  return ryle_time_is_known(*epoch) ? RYLE_OK : status;
}
