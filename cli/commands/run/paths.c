#include "commands/run/paths.h"

#include "support/options.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that comes through a pipe or as /dev/stdin has no folder of its own. */
static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  struct stat facts;
  bool regular = stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
  return slash && regular && strcmp(path, "/dev/stdin") != 0 ? (int)(slash + 1 - path) : 0;
}

/* Splits a path into the folder that is put before it and the rest, which is the user's text. */
static const char *split(const observation_file *file, const char *written, char folder[PATH_MAX]) {
  const char *home = getenv("HOME");
  if (home && !strncmp(written, "~/", 2)) {
    snprintf(folder, PATH_MAX, "%s", home);
    return written + 1;
  }
  bool relative =
      *written && *written != '/' && strcmp(written, "-") != 0 && !strstr(written, "://");
  snprintf(folder, PATH_MAX, "%.*s", relative ? folder_length(file->path) : 0, file->path);
  return written;
}

ryle_status path_from_file(observation_file *file, const char *written, const char **path) {
  char folder[PATH_MAX];
  const char *rest = split(file, written, folder);
  *path = file_text(file, "%s%s", folder, rest);
  return *path ? RYLE_OK : OUT_OF_MEMORY();
}

static ryle_status give_to_all(const observation_file *file, const char *path, invocation *calls) {
  if (!path) return OUT_OF_MEMORY();
  for (int i = 0; i < file->product_count; i++) TRY(give_argument(&calls[i], path));
  return RYLE_OK;
}

static ryle_status give_matches(observation_file *file, int line, const char *written,
                                invocation *calls) {
  char folder[PATH_MAX], literal[2 * PATH_MAX], *end = literal;
  const char *rest = split(file, written, folder);
  for (const char *c = folder; *c; c++) {
    if (strchr("*?[\\", *c)) *end++ = '\\';
    *end++ = *c;
  }
  const char *pattern = file_text(file, "%.*s%s", (int)(end - literal), literal, rest);
  if (!pattern) return OUT_OF_MEMORY();
  glob_t found = {0};
  ryle_status status = RYLE_OK;
  if (glob(pattern, 0, NULL, &found) != 0)
    status =
        FAIL(RYLE_IO_FAILED, "%s, line %d: no file matches %s%s", file->path, line, folder, rest);
  for (size_t i = 0; status == RYLE_OK && i < found.gl_pathc; i++)
    status = give_to_all(file, file_text(file, "%s", found.gl_pathv[i]), calls);
  globfree(&found);
  return status;
}

ryle_status give_input(observation_file *file, invocation *calls) {
  const entry *input = find_entry(&file->top, "input");
  if (!input || !input->count || !*input->values[0])
    return MISTAKE(file, input ? input->line : file->top.line,
                   "there is no `input`; name the files, or an address such as udp://:4000");
  calls->input_line = input->line;
  for (int i = 0; i < input->count; i++) {
    const char *written = input->values[i], *path;
    TRY(path_from_file(file, written, &path));
    bool pattern = strpbrk(written, "*?[") && !strstr(written, "://") && access(path, F_OK) != 0;
    TRY(pattern ? give_matches(file, input->line, written, calls) : give_to_all(file, path, calls));
  }
  return RYLE_OK;
}
