#include "formats/readers/sigmf_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* `path` with what follows its last `separator` replaced. The caller frees it. */
static char *sibling(const char *path, char separator, const char *tail) {
  const char *cut = strrchr(path, separator);
  char *result;
  return asprintf(&result, "%.*s%s", cut ? (int)(cut + 1 - path) : 0, path, tail) < 0 ? NULL
                                                                                      : result;
}

static ryle_status is_archive(source *self, bool *found) {
  enum { TAR_MAGIC_OFFSET = 257 };
  return starts_with(self, TAR_MAGIC_OFFSET, "ustar", found);
}

/* The samples have no signature, so their name must tell. */
ryle_status recognise_sigmf(source *self, bool *recognised) {
  byte_span span;
  *recognised = ryle_path_has_extension(self->paths[0], ".sigmf-data");
  if (*recognised && self->config->type) {
    char *metadata_path = sibling(self->paths[0], '.', "sigmf-meta");
    *recognised = metadata_path && !access(metadata_path, F_OK);
    free(metadata_path);
  }
  if (*recognised) return RYLE_OK;
  TRY(is_archive(self, recognised));
  TRY(input_peek(self->input, 0, 1 << 16, &span));
  if (*recognised)
    *recognised = memmem(span.bytes, span.count, "sigmf", strlen("sigmf")) ||
                  ryle_path_has_extension(self->paths[0], ".sigmf");
  *recognised |= !memchr(span.bytes, 0, span.count) &&
                 memchr(span.bytes, '{', min64(span.count, 16)) &&
                 memmem(span.bytes, span.count, "\"core:", strlen("\"core:"));
  return RYLE_OK;
}

#ifdef RYLE_HAVE_JANSSON

enum { TAR_BLOCK = 512 };

static ryle_status parse_metadata(byte_input *input, int64_t offset, int64_t bytes,
                                  recording *one) {
  byte_span text;
  if (bytes > RYLE_READER_MAX_HEADER_BYTES)
    return FAIL(RYLE_BAD_DATA, "the metadata take %" PRId64 " bytes, and the limit is %d", bytes,
                RYLE_READER_MAX_HEADER_BYTES);
  TRY(input_peek(input, offset, bytes, &text));
  text = without_byte_order_mark(text);
  json_error_t error;
  one->root = json_loadb((const char *)text.bytes, text.count, JSON_DECODE_INT_AS_REAL, &error);
  if (!one->root)
    return FAIL(RYLE_BAD_DATA, "the metadata are not JSON: line %d: %s", error.line, error.text);
  one->global = json_object_get(one->root, "global");
  one->captures = json_object_get(one->root, "captures");
  return RYLE_OK;
}

/* Sizes are octal text, or big-endian binary behind a set bit if they are 8 GiB or more. */
static int64_t tar_size(const uint8_t *header) {
  enum { SIZE_OFFSET = 124, SIZE_BYTES = 12 };
  const uint8_t *field = header + SIZE_OFFSET;
  int64_t size = 0;
  for (int i = *field & 0x80 ? 5 : 0; i < SIZE_BYTES; i++)
    if (*field & 0x80)
      size = size << 8 | field[i];
    else if (field[i] >= '0' && field[i] <= '7')
      size = size << 3 | (field[i] - '0');
  return size;
}

static ryle_status read_archive(byte_input *input, recording *one) {
  enum { NAME_BYTES = 100 };
  int data_files = 0;
  for (int64_t offset = 0; offset + TAR_BLOCK <= input_end(input);) {
    byte_span header;
    TRY(input_peek(input, offset, TAR_BLOCK, &header));
    char name[NAME_BYTES + 1] = "";
    memcpy(name, header.bytes, NAME_BYTES);
    if (!*name) break;
    offset += TAR_BLOCK;
    int64_t bytes = min64(tar_size(header.bytes), input_end(input) - offset);
    bool is_file = header.bytes[156] == '0' || !header.bytes[156];
    if (is_file && ryle_path_has_extension(name, ".sigmf-meta") && !one->root)
      TRY(parse_metadata(input, offset, bytes, one));
    if (is_file && ryle_path_has_extension(name, ".sigmf-data") && !data_files++) {
      one->data_offset = offset;
      one->data_bytes = bytes;
    }
    offset += round_up(bytes, TAR_BLOCK);
  }
  if (one->root && data_files == 1) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA,
              "an archive must hold one .sigmf-meta and one .sigmf-data; unpack it with tar");
}

ryle_status read_recording(source *self, const char *path, recording *one) {
  bool names_data = ryle_path_has_extension(path, ".sigmf-data"), archive = false;
  char *metadata_path = names_data ? sibling(path, '.', "sigmf-meta") : strdup(path);
  if (!metadata_path) return OUT_OF_MEMORY();
  input_close(self->input);
  ryle_status status =
      input_open((const char *const *)&metadata_path, 1, (byte_framing){0}, &self->input);
  free(metadata_path);
  TRY(status);
  TRY(is_archive(self, &archive));
  one->data_bytes = ENDLESS;
  TRY(archive ? read_archive(self->input, one)
              : parse_metadata(self->input, 0, input_end(self->input), one));
  const char *dataset = get_text(one->global, "core:dataset");
  if (dataset && strchr(dataset, '/'))
    return FAIL(RYLE_BAD_DATA,
                "core:dataset must name a file beside the metadata, without a folder");
  one->data_path = archive || names_data ? strdup(path)
                   : dataset             ? sibling(path, '/', dataset)
                                         : sibling(path, '.', "sigmf-data");
  if (!one->data_path) return OUT_OF_MEMORY();
  return strcmp(one->data_path, "-") ? RYLE_OK : FAIL(RYLE_BAD_DATA, "core:dataset cannot be -");
}

#endif
