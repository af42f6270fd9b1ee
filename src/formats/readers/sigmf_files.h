/* Finding the metadata and the samples of a SigMF recording: two files, or one archive. */
#ifndef RYLE_FORMATS_READERS_SIGMF_FILES_H
#define RYLE_FORMATS_READERS_SIGMF_FILES_H

#include "formats/input_guard.h"
#include "formats/readers/archive_member.h"
#include "formats/readers/source.h"

ryle_status recognise_sigmf(source *self, bool *recognised);

#ifdef RYLE_HAVE_JANSSON

#include <jansson.h>

typedef struct {
  json_t *root;
  const json_t *global, *captures;
  input_guard *metadata_guard;
  char *data_path;
  archive_member data; /* in that file; from offset 0 to its end, unless it is an archive */
} recording;

/* Leaves the source's input on the metadata. The caller frees `root`, the guard and `data_path`. */
ryle_status read_recording(source *self, const char *path, recording *one);

static inline const char *get_text(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

#endif
#endif
