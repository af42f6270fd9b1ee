/* Checking, before any work, the names that an output which rolls over may come to use. */
#include "support/job.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

enum { LEAST_DIGITS = 6 };

/* Of x.fil, these are x.000000.fil and, for one of several beams or DMs, x_3.000000.fil. */
static bool is_rolled_name(const char *name, const char *base, const char *extension) {
  size_t stem = (size_t)(extension - base);
  if (strncmp(name, base, stem) != 0) return false;
  const char *end = strrchr(name + stem, '.'), *digits = end;
  if (!end || strcmp(end, extension) != 0) return false;
  while (digits > name + stem && digits[-1] >= '0' && digits[-1] <= '9') digits--;
  return end - digits >= LEAST_DIGITS && digits > name + stem && digits[-1] == '.' &&
         (digits == name + stem + 1 || name[stem] == '_');
}

ryle_status check_rolled_files(const invocation *call) {
  const char *slash = strrchr(call->output, '/'), *base = slash ? slash + 1 : call->output;
  const char *extension = strrchr(base, '.');
  int folder_length = (int)(base - call->output);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s.", folder_length, call->output);
  DIR *folder = extension ? opendir(path) : NULL;
  if (!folder) return RYLE_OK; /* the job tells what is wrong */
  ryle_status status = RYLE_OK;
  for (const struct dirent *entry; !status && (entry = readdir(folder));) {
    if (!is_rolled_name(entry->d_name, base, extension)) continue;
    snprintf(path, sizeof path, "%.*s%s", folder_length, call->output, entry->d_name);
    status = check_writable(call, path);
  }
  closedir(folder);
  return status;
}
