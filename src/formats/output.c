/* Output files: written under a temporary name, and renamed when they are complete. */
#include "core/arguments.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <ryle/output.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

struct ryle_output {
  FILE *stream;
  bool replace;
  char path[PATH_MAX];      /* as the caller named it */
  char target[PATH_MAX];    /* the same with links followed, so that a link stays one */
  char temporary[PATH_MAX]; /* empty for pipes and devices */
  pid_t owner;
  LIST_ENTRY(ryle_output) link;
};

static LIST_HEAD(, ryle_output) unfinished;
static pthread_mutex_t unfinished_lock = PTHREAD_MUTEX_INITIALIZER;

/* OpenMP's runtime calls exit when it lacks the memory for a thread. */
__attribute__((destructor)) static void remove_unfinished(void) {
  if (pthread_mutex_trylock(&unfinished_lock)) return; /* a fork may have copied it locked */
  for (const ryle_output *each = LIST_FIRST(&unfinished); each; each = LIST_NEXT(each, link))
    if (*each->temporary && each->owner == getpid()) unlink(each->temporary);
  pthread_mutex_unlock(&unfinished_lock);
}

static ryle_status cannot_write(const char *path) {
  return FAIL(RYLE_IO_FAILED, "cannot write %s: %s",
              strcmp(path, "-") ? path : "the standard output", strerror(errno));
}

static ryle_status exists_already(const char *path) {
  return FAIL(RYLE_IO_FAILED, "%s exists already; --force replaces it", path);
}

bool ryle_path_has_extension(const char *path, const char *extension) {
  size_t length = strlen(path), ending = strlen(extension);
  return length >= ending && !strcasecmp(path + length - ending, extension);
}

static bool is_same_file(const char *input, const struct stat *output) {
  struct stat facts;
  if (strcmp(input, "-") ? stat(input, &facts) : fstat(STDIN_FILENO, &facts)) return false;
  return facts.st_dev == output->st_dev && facts.st_ino == output->st_ino;
}

static ryle_status check_folder(const char *path) {
  char copy[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", path);
  const char *folder = dirname(copy);
  if (!ryle_path_has_extension(path, "/") && access(folder, W_OK | X_OK) == 0) return RYLE_OK;
  if (errno != ENOENT) return cannot_write(path);
  return FAIL(RYLE_IO_FAILED, "cannot write %s: there is no such folder", path);
}

ryle_status ryle_output_check(const char *path, bool replace, const char *const *inputs,
                              int64_t input_count) {
  TRY(check_given("path", path));
  if (!*path) return FAIL(RYLE_INVALID, "the output's name is empty");
  if (!strcmp(path, "-")) return RYLE_OK;
  struct stat facts;
  if (stat(path, &facts)) return errno == ENOENT ? check_folder(path) : cannot_write(path);
  if (S_ISDIR(facts.st_mode)) return FAIL(RYLE_IO_FAILED, "cannot write %s: it is a folder", path);
  for (int64_t i = 0; i < input_count; i++)
    if (inputs[i] && is_same_file(inputs[i], &facts))
      return FAIL(RYLE_INVALID, "%s is an input too; choose another name for the output", path);
  if (S_ISREG(facts.st_mode) && !replace) return exists_already(path);
  return access(path, W_OK) ? cannot_write(path) : RYLE_OK;
}

/* Not mkstemp, whose files only their owner may read. */
static int open_temporary(ryle_output *output) {
  static atomic_uint serial;
  if (!realpath(output->path, output->target)) memcpy(output->target, output->path, PATH_MAX);
  const char *slash = strrchr(output->target, '/');
  int folder_length = slash ? (int)(slash + 1 - output->target) : 0, descriptor;
  do {
    snprintf(output->temporary, PATH_MAX, "%.*s.ryle-%d-%u.part", folder_length, output->target,
             (int)getpid(), serial++);
    descriptor = open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST && strlen(output->temporary) < PATH_MAX - 1);
  if (descriptor < 0) *output->temporary = 0;
  return descriptor;
}

static int open_descriptor(ryle_output *output) {
  if (!strcmp(output->path, "-")) return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  struct stat facts;
  bool exists = stat(output->path, &facts) == 0;
  if (exists && !S_ISREG(facts.st_mode)) return open(output->path, O_WRONLY | O_CLOEXEC);
  int descriptor = open_temporary(output);
  if (exists && descriptor >= 0) fchmod(descriptor, facts.st_mode & 0777);
  return descriptor;
}

ryle_status ryle_output_create(const char *path, bool replace, ryle_output **output) {
  TRY(check_given("output", output));
  *output = NULL;
  TRY(ryle_output_check(path, replace, NULL, 0));
  ryle_output *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  made->replace = replace;
  snprintf(made->path, PATH_MAX, "%s", path);
  int descriptor = open_descriptor(made);
  made->owner = getpid();
  pthread_mutex_lock(&unfinished_lock);
  LIST_INSERT_HEAD(&unfinished, made, link);
  pthread_mutex_unlock(&unfinished_lock);

  if (descriptor >= 0) made->stream = fdopen(descriptor, "wb");
  if (made->stream) {
    *output = made;
    return RYLE_OK;
  }
  ryle_status status = cannot_write(path);
  if (descriptor >= 0) close(descriptor);
  return ryle_output_close(made, status);
}

const char *ryle_output_temporary_path(const ryle_output *output) {
  return *output->temporary ? output->temporary : output->path;
}

ryle_status ryle_output_write(ryle_output *output, const void *data, int64_t bytes) {
  TRY(check_given("output", output));
  TRY(check_range("bytes", bytes, 0, INT64_MAX));
  if (bytes == 0) return RYLE_OK;
  TRY(check_given("data", data));
  return fwrite(data, (size_t)bytes, 1, output->stream) ? RYLE_OK : cannot_write(output->path);
}

ryle_status ryle_output_print(ryle_output *output, const char *format, ...) {
  TRY(check_given("output", output));
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* for decimal points */
  if (!plain) return OUT_OF_MEMORY();
  locale_t previous = uselocale(plain);
  va_list arguments;
  va_start(arguments, format);
  int printed = vfprintf(output->stream, format, arguments);
  va_end(arguments);
  ryle_status status = printed < 0 ? cannot_write(output->path) : RYLE_OK;
  uselocale(previous);
  freelocale(plain);
  return status;
}

ryle_status ryle_output_write_at(ryle_output *output, int64_t offset, const void *data,
                                 int64_t bytes) {
  TRY(check_given("output", output));
  if (fseeko(output->stream, offset, SEEK_SET)) return cannot_write(output->path);
  TRY(ryle_output_write(output, data, bytes));
  return fseeko(output->stream, 0, SEEK_END) ? cannot_write(output->path) : RYLE_OK;
}

static ryle_status give_name(const ryle_output *output) {
  if (!output->replace) { /* another program may have made the file since the check */
    if (!renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->target, RENAME_NOREPLACE))
      return RYLE_OK;
    /* Network file systems refuse the flag. */
    if (access(output->target, F_OK) == 0) return exists_already(output->path);
  }
  return rename(output->temporary, output->target) ? cannot_write(output->path) : RYLE_OK;
}

ryle_status ryle_output_close(ryle_output *output, ryle_status status) {
  if (!output) return status;
  if (output->stream) {
    bool failed_before = ferror(output->stream);
    errno = EIO;
    if ((fclose(output->stream) || failed_before) && status == RYLE_OK)
      status = cannot_write(output->path);
  }
  if (*output->temporary) {
    if (status == RYLE_OK) status = give_name(output);
    if (status != RYLE_OK) unlink(output->temporary);
  }
  pthread_mutex_lock(&unfinished_lock);
  LIST_REMOVE(output, link);
  pthread_mutex_unlock(&unfinished_lock);
  free(output);
  return status;
}
