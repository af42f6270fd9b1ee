#include "pipeline/roll.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

roll roll_start(const front_end *front, int64_t unit) {
  if (front->job.roll_seconds == 0) return (roll){0};
  double units = round(fmin(front->job.roll_seconds * front->rate, 0x1p60) / (double)unit);
  return (roll){.length = (int64_t)fmax(units, 1) * unit};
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
