#include "formats/ms/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DEPTH = 8 };

/* Such as table.dat and table.f0_TSM1, but not a user's table.csv. */
static bool is_table_file(const char *name) {
  return !strcmp(name, "table.dat") || !strcmp(name, "table.info") || !strcmp(name, "table.lock") ||
         (!strncmp(name, "table.f", 7) && name[7] >= '0' && name[7] <= '9');
}

/* Gives whether all that the folder holds is casacore's. `remove` removes that. */
static bool walk_tables(int parent, const char *name, int depth, bool remove) {
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *entries = folder >= 0 ? fdopendir(folder) : NULL;
  if (!entries) {
    if (folder >= 0) close(folder);
    return false;
  }
  bool clean = remove || faccessat(folder, "table.dat", F_OK, 0) == 0;
  for (const struct dirent *entry; clean && (entry = readdir(entries));) {
    const char *inner = entry->d_name;
    struct stat facts;
    if (!strcmp(inner, ".") || !strcmp(inner, "..")) continue;
    if (fstatat(folder, inner, &facts, AT_SYMLINK_NOFOLLOW))
      clean = false;
    else if (S_ISDIR(facts.st_mode))
      clean = depth < MOST_DEPTH && walk_tables(folder, inner, depth + 1, remove);
    else
      clean = is_table_file(inner) && (!remove || unlinkat(folder, inner, 0) == 0);
  }
  closedir(entries);
  return remove ? unlinkat(parent, name, AT_REMOVEDIR) == 0 : clean;
}

bool is_measurement_set(const char *path) {
  char name[PATH_MAX + 16], line[32] = "";
  snprintf(name, sizeof name, "%s/table.info", path);
  FILE *info = fopen(name, "re");
  if (!info) return false;
  bool says_so = fgets(line, sizeof line, info) && !strcmp(line, "Type = Measurement Set\n");
  fclose(info);
  snprintf(name, sizeof name, "%s/.", path); /* which follows a link to the set itself */
  return says_so && walk_tables(AT_FDCWD, name, 0, false);
}

int remove_tables(const char *path) { return walk_tables(AT_FDCWD, path, 0, true) ? 0 : -1; }
