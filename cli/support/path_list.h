/* The files of a job that writes one for each beam, receiver or DM. */
#ifndef RYLE_CLI_SUPPORT_PATH_LIST_H
#define RYLE_CLI_SUPPORT_PATH_LIST_H

#include "support/command.h"

#include <stdio.h>

typedef struct {
  char **paths; /* [dm][receiver] */
  int64_t count;
} path_list;

/* Of several, x.fil becomes x_dm10.5_0.fil and so on; a .npy file holds them all. `dms` counts only
 * if there are several. It claims them as outputs. Free the list whatever the outcome. */
ryle_status name_paths(const invocation *call, const char *path, const double *dms,
                       int64_t dm_count, int64_t receivers, path_list *list);

/* The same, where a .npy file holds only one. */
ryle_status name_each_path(const invocation *call, const char *path, const double *dms,
                           int64_t dm_count, int64_t receivers, path_list *list);
void free_paths(path_list *list);

/* Adds a line to a summary, unless the list is just `known`. */
void print_paths(FILE *to, const path_list *list, const char *known);

#endif
