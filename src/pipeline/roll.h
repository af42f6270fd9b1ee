/* Outputs that roll over: when the next file is due, and its name. */
#ifndef RYLE_PIPELINE_ROLL_H
#define RYLE_PIPELINE_ROLL_H

#include "pipeline/front.h"

#include <limits.h>

typedef struct {
  int64_t length;       /* of a file, in spectra; 0 if there is only one */
  int64_t index, first; /* the open file, and its first spectrum */
} roll;

/* A file's length is a whole number of `unit` spectra. */
roll roll_start(const front_end *front, int64_t unit);

/* The same, for files of samples at any rate. */
roll roll_of(double seconds, double rate, int64_t unit);

/* The spectra from `spectrum` on that belong in the open file. */
static inline int64_t roll_room(const roll *files, int64_t spectrum) {
  return files->length ? (files->first / files->length + 1) * files->length - spectrum : INT64_MAX;
}

/* Whether `spectrum` starts the next file, which then counts as the open one. */
bool roll_advance(roll *files, int64_t spectrum);

/* The open file's name, which may be `path` itself. */
ryle_status roll_name(const roll *files, const char *path, char buffer[static PATH_MAX],
                      const char **name);

/* The open files' names. Start from zeros. */
typedef struct {
  const char **names;
  int64_t count;
} name_list;

/* A path that ends in .npy stands for all `count`. */
ryle_status roll_names(const roll *files, const char *const *paths, int64_t count, name_list *list);
void name_list_free(name_list *list);

#endif
