#include "formats/readers/guppi_blocks.h"

enum { DIRECT_IO_BYTES = 512, KEY_BYTES = 8 };
static const int64_t MOST_INDEX = INT64_C(1) << 60;

static bool is_card(const uint8_t *card) {
  bool printable = true;
  for (int i = 0; i < KEY_BYTES; i++) printable &= card[i] >= ' ' && card[i] <= '~';
  return printable && (card[KEY_BYTES] == '=' || card[KEY_BYTES] == ' ');
}

ryle_status is_guppi_header(source *self, int64_t offset, bool *found) {
  byte_span span;
  TRY(input_peek(self->input, offset, 3 * CARD_BYTES, &span));
  *found = span.count == 3 * CARD_BYTES && !memchr(span.bytes, '\n', span.count) &&
           memcmp(span.bytes, "SIMPLE  =", KEY_BYTES + 1) != 0; /* that is FITS */
  int values = 0;
  for (int64_t at = 0; *found && at < span.count; at += CARD_BYTES) {
    *found = is_card(span.bytes + at);
    values += span.bytes[at + KEY_BYTES] == '=';
  }
  *found &= values > 0;
  return RYLE_OK;
}

/* `found` is false if there is no header, or if it stops before its END card. */
static ryle_status read_cards(source *self, int64_t offset, keywords *header, bool *found) {
  TRY(is_guppi_header(self, offset, found));
  int64_t room = input_file_end(self->input, offset) - offset;
  byte_span span = {0};
  for (int64_t at = 0; *found; at += CARD_BYTES) {
    if (at >= RYLE_READER_MAX_HEADER_BYTES)
      return FAIL(RYLE_BAD_DATA, "a header has no END card in %d bytes, which is the limit",
                  RYLE_READER_MAX_HEADER_BYTES);
    if (at + CARD_BYTES > span.count)
      TRY(input_peek(self->input, offset, min64(room, max64(2 * at, 100 * CARD_BYTES)), &span));
    *found = at + CARD_BYTES <= span.count;
    if (*found && !memcmp(span.bytes + at, "END", 3) && span.bytes[at + 3] <= ' ') {
      *header = (keywords){.text = {span.bytes, at + CARD_BYTES}, .cards = true};
      break;
    }
    *found = *found && is_card(span.bytes + at);
  }
  return RYLE_OK;
}

ryle_status read_guppi_block(source *self, int64_t offset, guppi_block *block, bool *found) {
  *block = (guppi_block){.offset = offset, .index = -1};
  TRY(read_cards(self, offset, &block->header, found));
  if (!*found) return RYLE_OK;
  double direct_io = 0;
  keyword_real(block->header, "DIRECTIO", &direct_io);
  block->data_offset = offset + round_up(block->header.text.count, direct_io ? DIRECT_IO_BYTES : 1);
  TRY(keyword_integer(block->header, "BLOCSIZE", 1, MOST_BLOCK_BYTES, &block->bytes));
  if (!block->bytes) return FAIL(RYLE_BAD_DATA, "a header lacks BLOCSIZE, the size of its block");
  TRY(keyword_integer(block->header, "PKTSTART", -1, MOST_INDEX, &block->start_index));
  block->start_index = max64(0, block->start_index);
  return keyword_integer(block->header, "PKTIDX", -1, MOST_INDEX, &block->index);
}

first_key first_key_of(keywords header) {
  first_key key;
  memcpy(key.text, header.text.bytes, sizeof key.text);
  return key;
}

static ryle_status find_key(source *self, first_key key, int64_t end, bool release, int64_t *offset,
                            bool *found) {
  enum { STEP_BYTES = 128 << 10 };
  for (*found = false; !*found && *offset < min64(end, input_end(self->input));) {
    if (release) input_release(self->input, *offset);
    byte_span span;
    TRY(input_peek(self->input, *offset, min64(STEP_BYTES + KEY_BYTES, end - *offset), &span));
    const uint8_t *hit = memmem(span.bytes, span.count, key.text, sizeof key.text);
    *offset += hit ? hit - span.bytes : STEP_BYTES;
    *found = hit;
  }
  return RYLE_OK;
}

ryle_status find_guppi_header(source *self, first_key key, int64_t end, bool release,
                              int64_t *offset, bool *found) {
  for (;; ++*offset) {
    TRY(find_key(self, key, end, release, offset, found));
    if (!*found) return RYLE_OK;
    keywords header;
    TRY(read_cards(self, *offset, &header, found));
    if (*found) return RYLE_OK;
  }
}

/* Every header has a BLOCSIZE, and the cards before that one lead back to its start, or to the end
 * of what is damaged. `offset` moves past that card. */
static ryle_status find_any_header(source *self, int64_t end, int64_t *offset, first_key *key,
                                   bool *found) {
  first_key block_size;
  memcpy(block_size.text, "BLOCSIZE=", sizeof block_size.text);
  TRY(find_key(self, block_size, end, false, offset, found));
  if (*found) *key = block_size;
  for (int64_t at = *offset - CARD_BYTES; *found && at >= 0; at -= CARD_BYTES) {
    byte_span card;
    TRY(input_peek(self->input, at, CARD_BYTES, &card));
    if (!is_card(card.bytes) || !memcmp(card.bytes, "END ", 4)) break;
    *key = first_key_of((keywords){.text = card});
  }
  *offset += CARD_BYTES;
  return RYLE_OK;
}

/* The first header that is found may have lost its start, which the second one shows. */
ryle_status locate_guppi(source *self, search_range range, bool *found) {
  enum { LONG_SEARCH_BYTES = 256 << 20 }; /* blocks of 128 MiB are usual */
  int64_t offset = range.from, end = range.from + LONG_SEARCH_BYTES;
  first_key key;
  bool has_second;
  TRY(find_any_header(self, range.is_expected ? end : range.from + range.bytes, &offset, &key,
                      found));
  if (!*found) return RYLE_OK;
  end = offset + LONG_SEARCH_BYTES;
  TRY(find_any_header(self, end, &offset, &key, &has_second));
  offset = range.from;
  TRY(find_guppi_header(self, key, end, false, &offset, found));
  if (*found) self->cursor.position = offset;
  return RYLE_OK;
}

/* Direct I/O pads a block's data too, but most writers that set DIRECTIO never need to. */
ryle_status skip_guppi_padding(source *self, const segment *previous) {
  int64_t position = self->cursor.position;
  int64_t padded = previous->offset + round_up(position - previous->offset, DIRECT_IO_BYTES);
  bool here = true, there = false;
  if (padded != position) TRY(is_guppi_header(self, position, &here));
  if (!here) TRY(is_guppi_header(self, padded, &there));
  if (there) self->cursor.position = padded;
  return RYLE_OK;
}
