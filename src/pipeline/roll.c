#include "pipeline/roll.h"

#include "core/arguments.h"

#include <ryle/output.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

roll roll_of(double seconds, double rate, int64_t unit) {
  if (seconds == 0) return (roll){0};
  double units = round(fmin(seconds * rate, 0x1p60) / (double)unit);
  return (roll){.length = (int64_t)fmax(units, 1) * unit};
}

roll roll_start(const front_end *front, int64_t unit) {
  return roll_of(front->job.roll_seconds, front->rate, unit);
}

bool roll_advance(roll *files, int64_t spectrum) {
  if (roll_room(files, spectrum) > 0) return false;
  files->index++;
  files->first = spectrum;
  return true;
}

ryle_status roll_name(const roll *files, const char *path, char buffer[static PATH_MAX],
                      const char **name) {
  *name = path;
  if (!files->length || !path) return RYLE_OK;
  const char *extension = strrchr(path, '.');
  if (!extension || strchr(extension, '/'))
    return FAIL(RYLE_INVALID, "%s cannot roll over: its name has no extension", path);
  *name = buffer;
  int length = snprintf(buffer, PATH_MAX, "%.*s.%06" PRId64 "%s", (int)(extension - path), path,
                        files->index, extension);
  return length < PATH_MAX ? RYLE_OK : FAIL(RYLE_INVALID, "the output's name is too long");
}

ryle_status roll_names(const roll *files, const char *const *paths, int64_t count,
                       name_list *list) {
  name_list_free(list);
  if (paths[0] && ryle_path_has_extension(paths[0], ".npy")) count = 1;
  list->names = calloc((size_t)count, sizeof *list->names);
  if (!list->names) return OUT_OF_MEMORY();
  for (; list->count < count; list->count++) {
    char buffer[PATH_MAX];
    const char *name;
    TRY(check_given("an output's path", paths[list->count]));
    TRY(roll_name(files, paths[list->count], buffer, &name));
    list->names[list->count] = strdup(name);
    if (!list->names[list->count]) return OUT_OF_MEMORY();
  }
  return RYLE_OK;
}

void name_list_free(name_list *list) {
  for (int64_t i = 0; i < list->count; i++) free((void *)list->names[i]);
  free((void *)list->names);
  *list = (name_list){0};
}
