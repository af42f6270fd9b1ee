#include "formats/input_guard.h"

#include "core/error.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

typedef struct {
  dev_t device;
  ino_t inode;
} file_identity;

struct input_guard {
  LIST_ENTRY(input_guard) link;
  int64_t count;
  file_identity files[];
};

static LIST_HEAD(, input_guard) guards;
static pthread_mutex_t guards_lock = PTHREAD_MUTEX_INITIALIZER;

ryle_status guard_inputs(const char *const *paths, int64_t count, input_guard **guard) {
  input_guard *made = *guard = calloc(1, sizeof *made + (size_t)count * sizeof(file_identity));
  if (!made) return OUT_OF_MEMORY();
  for (int64_t i = 0; i < count; i++) {
    struct stat facts;
    bool found = !(strcmp(paths[i], "-") ? stat(paths[i], &facts) : fstat(STDIN_FILENO, &facts));
    if (found && S_ISREG(facts.st_mode))
      made->files[made->count++] = (file_identity){facts.st_dev, facts.st_ino};
  }
  pthread_mutex_lock(&guards_lock);
  LIST_INSERT_HEAD(&guards, made, link);
  pthread_mutex_unlock(&guards_lock);
  return RYLE_OK;
}

void release_inputs(input_guard *guard) {
  if (!guard) return;
  pthread_mutex_lock(&guards_lock);
  LIST_REMOVE(guard, link);
  pthread_mutex_unlock(&guards_lock);
  free(guard);
}

bool is_guarded_input(const struct stat *file) {
  bool found = false;
  pthread_mutex_lock(&guards_lock);
  for (const input_guard *each = LIST_FIRST(&guards); each; each = LIST_NEXT(each, link))
    for (int64_t i = 0; i < each->count; i++)
      found |= each->files[i].device == file->st_dev && each->files[i].inode == file->st_ino;
  pthread_mutex_unlock(&guards_lock);
  return found;
}
