#include "formats/readers/archive_member.h"

#include "core/error.h"
#include "core/integers.h"

#ifdef RYLE_HAVE_ARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdlib.h>

enum { STEP_BYTES = 64 << 10 };

struct archive_reader {
  const char *path;
  struct archive *stream;
  int64_t index, bytes, position; /* of the current member: its size, and how much has been read */
  uint8_t skipped[STEP_BYTES];
};

static ryle_status failure(const archive_reader *self) {
  const char *cause = archive_error_string(self->stream);
  return FAIL(RYLE_BAD_DATA, "the archive cannot be unpacked: %s",
              cause ? cause : "it is cut short");
}

static ryle_status rewind_archive(archive_reader *self) {
  archive_read_free(self->stream);
  self->stream = archive_read_new();
  self->index = -1;
  if (!self->stream) return OUT_OF_MEMORY();
  /* Not all filters: libarchive runs other programs for some. */
  archive_read_support_filter_gzip(self->stream);
  archive_read_support_filter_bzip2(self->stream);
  archive_read_support_filter_xz(self->stream);
  archive_read_support_filter_zstd(self->stream);
  archive_read_support_format_tar(self->stream);
  archive_read_support_format_zip(self->stream);
  return archive_read_open_filename(self->stream, self->path, STEP_BYTES) ? failure(self) : RYLE_OK;
}

ryle_status archive_open(const char *path, archive_reader **archive) {
  *archive = calloc(1, sizeof **archive);
  if (!*archive) return OUT_OF_MEMORY();
  (*archive)->path = path;
  return rewind_archive(*archive);
}

void archive_close(archive_reader *archive) {
  if (archive) archive_read_free(archive->stream);
  free(archive);
}

/* libarchive drops a name that the locale cannot spell. */
static int read_header_in_utf8(struct archive *stream, struct archive_entry **entry,
                               const char **name) {
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), previous = uselocale(utf8);
  int outcome = archive_read_next_header(stream, entry);
  *name = outcome == ARCHIVE_OK || outcome == ARCHIVE_WARN ? archive_entry_pathname(*entry) : NULL;
  uselocale(previous);
  if (utf8) freelocale(utf8);
  return outcome;
}

ryle_status archive_next(archive_reader *archive, archive_member *member) {
  struct archive *stream = archive->stream;
  struct archive_entry *entry;
  const char *name;
  *member = (archive_member){0};
  do {
    int outcome = read_header_in_utf8(stream, &entry, &name);
    if (outcome == ARCHIVE_EOF) return RYLE_OK;
    if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) return failure(archive);
  } while (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry));
  bool in_place = archive_filter_code(stream, 0) == ARCHIVE_FILTER_NONE &&
                  (archive_format(stream) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
                  !archive_entry_sparse_count(entry);
  *member = (archive_member){.name = name ? name : "",
                             .index = ++archive->index,
                             .bytes = max64(0, archive_entry_size(entry)),
                             .offset = in_place ? archive_filter_bytes(stream, 0) : -1};
  archive->bytes = member->bytes;
  archive->position = 0;
  return RYLE_OK;
}

ryle_status archive_copy(archive_reader *archive, int64_t index, int64_t offset, int64_t count,
                         void *target) {
  if (index < archive->index || (index == archive->index && offset < archive->position))
    TRY(rewind_archive(archive));
  while (archive->index < index) {
    archive_member member;
    TRY(archive_next(archive, &member));
    if (!member.name) return failure(archive);
  }
  while (archive->position < offset + count) {
    int64_t done = archive->position - offset;
    int64_t got =
        done < 0
            ? archive_read_data(archive->stream, archive->skipped, (size_t)min64(-done, STEP_BYTES))
            : archive_read_data(archive->stream, (uint8_t *)target + done, (size_t)(count - done));
    if (got <= 0) return failure(archive);
    archive->position += got;
  }
  /* A zip's checksum is tested only by a read at the member's end. */
  if (archive->position < archive->bytes) return RYLE_OK;
  return archive_read_data(archive->stream, archive->skipped, 1) < 0 ? failure(archive) : RYLE_OK;
}

#else

ryle_status archive_open(const char *path, archive_reader **archive) {
  *archive = NULL;
  return FAIL(RYLE_UNSUPPORTED,
              "an archive needs libarchive (libarchive-dev), and this build lacks it");
}

void archive_close(archive_reader *archive) {}
ryle_status archive_next(archive_reader *archive, archive_member *member) {
  return RYLE_UNSUPPORTED;
}

ryle_status archive_copy(archive_reader *archive, int64_t index, int64_t offset, int64_t count,
                         void *target) {
  return RYLE_UNSUPPORTED;
}

#endif
