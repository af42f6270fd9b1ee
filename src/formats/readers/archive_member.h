/* The files in a tar or zip archive, which may be compressed, through libarchive. */
#ifndef RYLE_FORMATS_READERS_ARCHIVE_MEMBER_H
#define RYLE_FORMATS_READERS_ARCHIVE_MEMBER_H

#include <ryle/status.h>

typedef struct archive_reader archive_reader;

typedef struct {
  const char *name; /* valid until the next member; NULL past the last */
  int64_t index, bytes;
  int64_t offset; /* in the archive, if it lies there in one piece and as it is; else -1 */
} archive_member;

/* Close the archive even if this fails. `path` must outlive it. */
ryle_status archive_open(const char *path, archive_reader **archive);
void archive_close(archive_reader *archive);

/* Moves to the next member that is a plain file. */
ryle_status archive_next(archive_reader *archive, archive_member *member);

/* Copies bytes of the member with this index. To go back, it must unpack the archive anew. */
ryle_status archive_copy(archive_reader *archive, int64_t index, int64_t offset, int64_t count,
                         void *target);

#endif
