/* The disk cache of compiled kernels, seen through a device that needs NVRTC but no GPU. */
#include "support.h"

#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each test runs in an empty folder of its own, and the cache is below it. */
#define CACHE "not/yet/made"

static ryle_status compile(const char *architecture, int64_t receivers) {
  ryle_correlator_config config = {
      .size = sizeof config, .type = RYLE_CI8, .receivers = receivers, .times = 64};
  ryle_device *device;
  ryle_correlator *correlator = NULL;
  ryle_status status = ryle_device_open(architecture, &device);
  if (!status) status = ryle_correlator_create(device, &config, &correlator);
  ryle_correlator_destroy(correlator);
  ryle_device_close(device);
  return status;
}

typedef struct {
  size_t count;
  char path[256]; /* this and the rest describe the first entry */
  ino_t inode;    /* compiling again changes it */
  off_t bytes;
} listing;

static listing list_cache(void) {
  glob_t found;
  if (glob(CACHE "/*", 0, NULL, &found)) return (listing){0};
  struct stat status;
  assert_int_equal(stat(found.gl_pathv[0], &status), 0);
  listing cache = {.count = found.gl_pathc, .inode = status.st_ino, .bytes = status.st_size};
  snprintf(cache.path, sizeof cache.path, "%s", found.gl_pathv[0]);
  globfree(&found);
  return cache;
}

static listing fill_cache(void) {
  assert_ok(compile("cuda:sm_80", 8));
  listing cache = list_cache();
  assert_true(cache.count > 0);
  return cache;
}

static void entries_are_reused_by_the_same_problem_alone(void **state) {
  listing first = fill_cache(), second = fill_cache();
  assert_int_equal(second.count, first.count);
  assert_int_equal(second.inode, first.inode);
  assert_ok(compile("cuda:sm_80", 9));
  size_t with_other_size = list_cache().count;
  assert_true(with_other_size > first.count);
  assert_ok(compile("cuda:sm_86", 9));
  assert_true(list_cache().count > with_other_size);
}

static void flip_byte(const char *path, long offset) {
  FILE *file = fopen(path, "r+b");
  require(file && !fseek(file, offset, SEEK_SET), "cannot open %s", path);
  int byte = fgetc(file);
  fseek(file, offset, SEEK_SET);
  fputc(~byte, file);
  fclose(file);
}

static void a_damaged_entry_is_replaced(void **state) {
  listing cache = fill_cache();
  for (int damage = 0; damage < 4; damage++) {
    if (damage < 2)
      assert_int_equal(truncate(cache.path, damage * (cache.bytes - 1)), 0);
    else
      flip_byte(cache.path, damage == 2 ? 7 : cache.bytes / 2);
    listing mended = fill_cache();
    assert_int_not_equal(mended.inode, cache.inode);
    assert_int_equal(mended.bytes, cache.bytes);
    assert_int_equal(mended.count, cache.count);
    cache = mended;
  }
}

/* Root may write anywhere, so the last two cases also put obstacles in its way. */
static void a_cache_that_cannot_be_written_does_no_harm(void **state) {
  listing cache = fill_cache();
  assert_int_equal(chmod(CACHE, 0500), 0);
  assert_int_equal(fill_cache().inode, cache.inode);
  assert_ok(compile("cuda:sm_80", 9));
  assert_int_equal(chmod(CACHE, 0700), 0);

  size_t count = list_cache().count;
  assert_int_equal(unlink(cache.path) || mkdir(cache.path, 0700), 0);
  assert_int_equal(fill_cache().count, count);

  setenv("RYLE_CACHE", "/dev/null/ryle", 1);
  assert_ok(compile("cuda:sm_80", 8));
}

static void a_full_disk_leaves_no_entry(void **state) {
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
  ryle_status status = compile("cuda:sm_80", 8);
  setrlimit(RLIMIT_FSIZE, &usual);
  assert_ok(status);
  assert_int_equal(list_cache().count, 0);
}

static void processes_may_race_for_an_entry(void **state) {
  pid_t children[3];
  for (int i = 0; i < 3; i++) {
    children[i] = fork();
    if (!children[i]) _exit(compile("cuda:sm_80", 8));
  }
  for (int i = 0; i < 3; i++) {
    int status = -1;
    waitpid(children[i], &status, 0);
    assert_int_equal(status, 0);
  }
  listing raced = list_cache();
  assert_null(strchr(raced.path, '.')); /* no draft is left */
  listing reused = fill_cache();
  assert_int_equal(reused.count, raced.count);
  assert_int_equal(reused.inode, raced.inode);
}

static int enter_new_folder(void **state) {
  if (asprintf((char **)state, "%s/ryle-cache-XXXXXX", P_tmpdir) < 0) return -1;
  return !mkdtemp(*state) || chdir(*state) || setenv("RYLE_CACHE", CACHE, 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  return remove(path);
}

static int remove_folder(void **state) {
  int failed = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  free(*state);
  return failed;
}

int main(void) {
  ryle_device *device;
  if (ryle_device_open("cuda:sm_80", &device)) return cannot_run(ryle_error());
  ryle_device_close(device);
#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)
  const struct CMUnitTest tests[] = {
      IN_NEW_FOLDER(processes_may_race_for_an_entry), /* first: it forks before NVRTC has threads */
      IN_NEW_FOLDER(entries_are_reused_by_the_same_problem_alone),
      IN_NEW_FOLDER(a_damaged_entry_is_replaced),
      IN_NEW_FOLDER(a_cache_that_cannot_be_written_does_no_harm),
      IN_NEW_FOLDER(a_full_disk_leaves_no_entry),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
