#include "formats/readers/npy_header.h"

#include "core/arguments.h"
#include "core/integers.h"

#include <ryle/reader.h>
#include <stdio.h>
#include <stdlib.h>

/* The text after the key, its closing quote and the colon; empty if the key is missing. */
static const char *value_of(const char *text, const char *key) {
  const char *found = strstr(text, key);
  return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static ryle_status parse_dictionary(const char *text, npy_header *header) {
  const char *descr = value_of(text, "descr"), *shape = value_of(text, "shape");
  if (*descr == '[')
    return FAIL(RYLE_UNSUPPORTED, "its dtype has fields; save a plain array, with any real and "
                                  "imaginary parts on an axis that `axes` calls part");
  if (sscanf(descr, "%15[^'\"]", header->descr) != 1 || *shape++ != '(')
    return FAIL(RYLE_BAD_DATA, "the .npy header lacks its descr or its shape");
  header->fortran_order = *value_of(text, "fortran_order") == 'T';
  double values = 1;
  for (char *end; *(shape += strspn(shape, ", L")) != ')'; shape = end) {
    int64_t length = strtoll(shape, &end, 10);
    values *= (double)max64(length, 1);
    if (end == shape || length < 0 || header->rank == RYLE_MAX_RANK - 2 || values > 0x1p50)
      return FAIL(RYLE_BAD_DATA, "the shape in the .npy header is damaged or absurdly large");
    header->shape[header->rank++] = length;
  }
  return RYLE_OK;
}

ryle_status read_npy_header(byte_input *input, int64_t offset, npy_header *header) {
  byte_span span;
  TRY(input_peek(input, offset, 12, &span));
  const uint8_t *b = span.bytes;
  if (span.count < 12 || memcmp(b, NPY_MAGIC, strlen(NPY_MAGIC)) != 0)
    return FAIL(RYLE_BAD_DATA, "it does not start as a .npy file does");
  int64_t prefix = b[6] == 1 ? 10 : 12, length = b[8] | b[9] << 8;
  if (prefix == 12) length |= b[10] << 16 | (int64_t)b[11] << 24;
  if (length > RYLE_READER_MAX_HEADER_BYTES)
    return FAIL(RYLE_BAD_DATA, "the .npy header claims %" PRId64 " bytes, and the limit is %d",
                length, RYLE_READER_MAX_HEADER_BYTES);
  TRY(input_peek(input, offset + prefix, length, &span));
  if (span.count < length) return FAIL(RYLE_BAD_DATA, "the .npy header is cut short");
  char *text = strndup((const char *)span.bytes, length);
  if (!text) return OUT_OF_MEMORY();
  *header = (npy_header){.bytes = prefix + length};
  ryle_status status = parse_dictionary(text, header);
  free(text);
  return status;
}
