/* Reading the description of a custom header. */
#include "core/arguments.h"
#include "core/integers.h"

#include <ryle/packets.h>

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* These take what they name from the front of the text, with any spaces round it. */
static bool take_word(const char **text, const char *word) {
  const char *start = *text + strspn(*text, " \t");
  if (strncasecmp(start, word, strlen(word)) != 0) return false;
  *text = start + strlen(word);
  *text += strspn(*text, " \t");
  return true;
}

static bool take_number(const char **text, int32_t *number) {
  if (!isdigit((unsigned char)**text)) return false;
  char *end;
  *number = (int32_t)min64(strtoll(*text, &end, 10), 1 << 20);
  *text = end + strspn(end, " \t");
  return true;
}

static bool take_field(const char **text, ryle_header_field *field) {
  if (field->bytes || !take_word(text, "=") || !take_number(text, &field->offset) ||
      !take_word(text, ":") || !take_number(text, &field->bytes) || !field->bytes)
    return false;
  while (take_word(text, ":")) {
    int32_t last;
    if (take_word(text, "big")) {
      field->big_endian = true;
    } else if (take_number(text, &field->shift)) {
      if (!take_word(text, "-") || !take_number(text, &last) || last < field->shift) return false;
      field->bits = last - field->shift + 1;
    } else if (!take_word(text, "little")) {
      return false;
    }
  }
  return true;
}

static bool take_item(const char **text, ryle_header *header) {
  if (take_word(text, "time")) return take_field(text, &header->time);
  if (take_word(text, "receiver")) return take_field(text, &header->receiver);
  if (take_word(text, "pol")) return take_field(text, &header->pol);
  if (take_word(text, "channel")) return take_field(text, &header->channel);
  int32_t bytes;
  if (!take_word(text, "bytes") || !take_word(text, "=") || !take_number(text, &bytes))
    return false;
  header->bytes = bytes;
  return true;
}

ryle_status ryle_header_parse(const char *text, ryle_header *header) {
  TRY(check_given("text", text));
  ryle_header ours = {0};
  do {
    const char *item = text;
    if (!take_item(&text, &ours) || (*text && *text != ','))
      return FAIL(RYLE_INVALID,
                  "\"%.*s\" must be bytes=N, or one each of time, receiver, pol and channel, as in "
                  "time=OFFSET:BYTES[:big][:FIRST-LAST]",
                  (int)strcspn(item, ","), item);
  } while (take_word(&text, ","));
  if (!ours.bytes || !ours.time.bytes)
    return FAIL(RYLE_INVALID, "a header needs its bytes and a time, as in bytes=8,time=0:8:big");
  return give_struct("header", header, &ours, sizeof ours);
}
