#include "support/path_list.h"

#include "core/integers.h"
#include "support/outputs.h"
#include "support/sending.h"
#include "support/terminal.h"

#include <ryle/output.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* All of a job's files are open until its end. */
static void allow_many_files(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

static char *numbered_path(const char *path, const char *extension, const double *dm,
                           int64_t receiver, int64_t receivers) {
  char dm_text[40] = "", receiver_text[24] = "", *named;
  if (dm) snprintf(dm_text, sizeof dm_text, "_dm%.10g", *dm);
  if (receivers > 1)
    snprintf(receiver_text, sizeof receiver_text, "_%0*" PRId64,
             snprintf(NULL, 0, "%" PRId64, receivers - 1), receiver);
  int length = asprintf(&named, "%.*s%s%s%s", (int)(extension - path), path, dm_text, receiver_text,
                        extension);
  return length < 0 ? NULL : named;
}

ryle_status name_paths(const invocation *call, const char *path, const double *dms,
                       int64_t dm_count, int64_t receivers, path_list *list) {
  bool whole = ryle_path_has_extension(path, ".npy") || is_for_packets(path);
  return name_each_path(call, path, dms, whole ? 0 : dm_count, whole ? 1 : receivers, list);
}

ryle_status name_each_path(const invocation *call, const char *path, const double *dms,
                           int64_t dm_count, int64_t receivers, path_list *list) {
  int64_t count = max64(dm_count, 1) * receivers;
  const char *extension = strrchr(path, '.');
  if (count > 1 && (!extension || strchr(extension, '/')))
    return FAIL(RYLE_INVALID,
                "the output is %s; for several beams, receivers or DMs it needs an extension",
                path);
  *list = (path_list){calloc((size_t)count, sizeof *list->paths), count};
  if (!list->paths) return OUT_OF_MEMORY();
  if (count > 1) allow_many_files();
  for (int64_t i = 0; i < count; i++) {
    const double *dm = dm_count > 1 ? &dms[i / receivers] : NULL;
    char *named = list->paths[i] =
        count == 1 ? strdup(path) : numbered_path(path, extension, dm, i % receivers, receivers);
    if (!named) return OUT_OF_MEMORY();
    for (int64_t earlier = i % receivers; earlier < i; earlier += receivers)
      if (!strcmp(named, list->paths[earlier]))
        return FAIL(RYLE_INVALID, "two DMs would both be written to %s", named);
    if (!is_address(path)) TRY(claim_output(call, count == 1 ? path : named, PRODUCT_FILE));
  }
  return RYLE_OK;
}

void free_paths(path_list *list) {
  for (int64_t i = 0; list->paths && i < list->count; i++) free(list->paths[i]);
  free(list->paths);
}

void print_paths(FILE *to, const path_list *list, const char *known) {
  if (!list->count || (known && !strcmp(list->paths[0], known))) return;
  fputs("\n  written as ", to);
  print_safe(to, list->paths[0]);
  if (list->count == 1) return;
  fputs(" to ", to);
  print_safe(to, list->paths[list->count - 1]);
}
