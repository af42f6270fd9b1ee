/* Reading an observation file through libyaml. All values stay text, for the options' parsers, so
 * YAML's own types never turn 12:30:49 into a number or an antenna called NO into false. */
#include "commands/run/file.h"

#ifdef RYLE_HAVE_YAML
#include "settings/table.h"

#include <ctype.h>
#include <errno.h>
#include <ryle/graph.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>

enum { MOST_BYTES = 1 << 22, MOST_KEYS = 256, MOST_MERGES = 64 };

typedef struct {
  observation_file *file;
  yaml_document_t document;
  int merges; /* in this section: an anchor may contain itself */
} reading;

static int line_of(const yaml_node_t *node) { return (int)node->start_mark.line + 1; }
static const char *text_of(const yaml_node_t *node) {
  return (const char *)node->data.scalar.value;
}

static int length_of(const yaml_node_t *list) {
  return (int)(list->data.sequence.items.top - list->data.sequence.items.start);
}

/* Anything but a list is its own only item. */
static int count_items(const yaml_node_t *node) {
  return node->type == YAML_SEQUENCE_NODE ? length_of(node) : 1;
}

static const yaml_node_t *item_of(reading *self, const yaml_node_t *node, int index) {
  if (node->type != YAML_SEQUENCE_NODE) return node;
  return yaml_document_get_node(&self->document, node->data.sequence.items.start[index]);
}

static bool is_null(const yaml_node_t *node) {
  return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         is_listed("~ null Null NULL", text_of(node), node->data.scalar.length);
}

static ryle_status read_values(reading *self, const yaml_node_t *value, entry *made) {
  if (is_null(value)) return RYLE_OK;
  made->count = count_items(value);
  if (!made->count) return MISTAKE(self->file, made->line, "`%s` has an empty list", made->key);
  made->values = file_alloc(self->file, (size_t)made->count * sizeof *made->values);
  if (!made->values) return OUT_OF_MEMORY();
  for (int i = 0; i < made->count; i++) {
    const yaml_node_t *item = item_of(self, value, i);
    if (item->type != YAML_SCALAR_NODE)
      return MISTAKE(
          self->file, line_of(item),
          "`%s` takes a value or a list of values, and only `products` has keys under it; "
          "check its spelling and the indentation",
          made->key);
    int length = (int)strlen(text_of(item));
    while (length && text_of(item)[length - 1] == '\n') length--; /* of a block after | or > */
    made->values[i] = file_text(self->file, "%.*s", length, text_of(item));
    if (!made->values[i]) return OUT_OF_MEMORY();
  }
  return RYLE_OK;
}

static ryle_status read_key(reading *self, const yaml_node_t *key, entry *made) {
  *made = (entry){.line = line_of(key)};
  if (key->type != YAML_SCALAR_NODE)
    return MISTAKE(self->file, made->line, "a key must be the name of an option");
  char *name = file_text(self->file, "%s", text_of(key) + strspn(text_of(key), "-"));
  if (!name) return OUT_OF_MEMORY();
  for (char *c = name; *c; c++) *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
  made->key = name;
  return RYLE_OK;
}

static ryle_status read_section(reading *self, const yaml_node_t *node, section *made);

static ryle_status read_products(reading *self, const yaml_node_t *list) {
  observation_file *file = self->file;
  int count = count_items(list);
  if (count > RYLE_MAX_PRODUCTS)
    return MISTAKE(file, line_of(list), "there are %d products, and the limit is %d", count,
                   RYLE_MAX_PRODUCTS);
  file->products = file_alloc(file, (size_t)count * sizeof *file->products);
  if (!file->products) return OUT_OF_MEMORY();
  for (; file->product_count < count; file->product_count++)
    TRY(read_section(self, item_of(self, list, file->product_count),
                     &file->products[file->product_count]));
  return RYLE_OK;
}

/* Keys that `<<: *anchor` merges in give way to those that the section has. */
static ryle_status read_pair(reading *self, const yaml_node_t *key, const yaml_node_t *value,
                             bool merged, section *into) {
  entry made;
  TRY(read_key(self, key, &made));
  const entry *earlier = find_entry(into, made.key);
  if (earlier && merged) return RYLE_OK;
  if (earlier)
    return MISTAKE(self->file, made.line, "`%s` is in line %d already%s", made.key, earlier->line,
                   strcmp(made.key, "command") ? "" : "; each product starts with a dash");
  if (into->count == MOST_KEYS)
    return MISTAKE(self->file, made.line, "there are more than %d keys", MOST_KEYS);
  if (strcmp(made.key, "products") != 0)
    TRY(read_values(self, value, &made));
  else if (into == &self->file->top)
    TRY(read_products(self, value));
  into->entries[into->count++] = made;
  return RYLE_OK;
}

static ryle_status read_mapping(reading *self, const yaml_node_t *node, bool merged,
                                section *into) {
  if (node->type != YAML_MAPPING_NODE)
    return MISTAKE(self->file, line_of(node),
                   "keys are expected here, as in \"%s\", with a space after the colon",
                   into == &self->file->top ? "input: run.vdif" : "- command: correlate");
  const yaml_node_t *others = NULL;
  for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
       pair < node->data.mapping.pairs.top; pair++) {
    const yaml_node_t *key = yaml_document_get_node(&self->document, pair->key);
    const yaml_node_t *value = yaml_document_get_node(&self->document, pair->value);
    if (!others && key->type == YAML_SCALAR_NODE && !strcmp(text_of(key), "<<"))
      others = value;
    else
      TRY(read_pair(self, key, value, merged, into));
  }
  for (int i = 0; others && i < count_items(others); i++) {
    if (++self->merges > MOST_MERGES)
      return MISTAKE(self->file, into->line, "more than %d anchors are merged here", MOST_MERGES);
    TRY(read_mapping(self, item_of(self, others, i), true, into));
  }
  return RYLE_OK;
}

static ryle_status read_section(reading *self, const yaml_node_t *node, section *made) {
  *made = (section){file_alloc(self->file, MOST_KEYS * sizeof(entry)), 0, line_of(node)};
  self->merges = 0;
  return made->entries ? read_mapping(self, node, false, made) : OUT_OF_MEMORY();
}

static ryle_status syntax_error(const observation_file *file, const yaml_parser_t *parser,
                                const char *text) {
  if (parser->error == YAML_MEMORY_ERROR) return OUT_OF_MEMORY();
  if (parser->error == YAML_READER_ERROR) {
    int line = 1;
    for (size_t i = 0; i < parser->problem_offset; i++) line += text[i] == '\n';
    return MISTAKE(file, line, "%s; an observation file is YAML, saved as UTF-8", parser->problem);
  }
  size_t line = parser->problem_mark.line + 1, begun = parser->context_mark.line + 1;
  bool tab = parser->buffer.pointer && *parser->buffer.pointer == '\t';
  /* A missing colon or quote is noticed only in a later line. */
  if (parser->error == YAML_SCANNER_ERROR && parser->context && !tab) line = begun;
  char context[128] = "";
  if (parser->context && begun != line && !tab)
    snprintf(context, sizeof context, ", %s from line %zu", parser->context, begun);
  const char *advice =
      tab ? "YAML indents with spaces, and not with tabs"
          : "check the indentation and the plain space after each colon, and put quotes "
            "round a value that has \": \" or starts with *";
  return MISTAKE(file, line, "%s%s; %s", parser->problem, context, advice);
}

/* A line of three dashes starts another document, whose keys must not pass unseen. */
static ryle_status refuse_more(const observation_file *file, yaml_parser_t *parser,
                               const char *text) {
  yaml_document_t next;
  if (!yaml_parser_load(parser, &next)) return syntax_error(file, parser, text);
  const yaml_node_t *root = yaml_document_get_root_node(&next);
  bool empty = !root || (root->type == YAML_SCALAR_NODE && !root->data.scalar.length);
  size_t line = next.start_mark.line + 1;
  yaml_document_delete(&next);
  return empty ? RYLE_OK : MISTAKE(file, line, "a second document starts here; a file holds one");
}

static ryle_status parse(observation_file *file, yaml_parser_t *parser, const char *text) {
  reading self = {.file = file};
  if (!yaml_parser_load(parser, &self.document)) return syntax_error(file, parser, text);
  const yaml_node_t *root = yaml_document_get_root_node(&self.document);
  ryle_status status = refuse_more(file, parser, text);
  if (status == RYLE_OK)
    status = root ? read_section(&self, root, &file->top) : MISTAKE(file, 1, "the file is empty");
  yaml_document_delete(&self.document);
  return status;
}

ryle_status read_observation_file(const char *path, observation_file *file) {
  *file = (observation_file){.path = path};
  char *text = file_alloc(file, MOST_BYTES + 1);
  if (!text) return OUT_OF_MEMORY();
  FILE *stream = fopen(strcmp(path, "-") ? path : "/dev/stdin", "rb");
  size_t length = stream ? fread(text, 1, MOST_BYTES + 1, stream) : 0;
  int error = !stream || ferror(stream) ? errno : 0;
  if (stream) fclose(stream);
  if (error) return FAIL(RYLE_IO_FAILED, "cannot read %s: %s", path, strerror(error));
  if (length > MOST_BYTES)
    return FAIL(RYLE_INVALID, "%s has more than the %d MiB that an observation file may have", path,
                MOST_BYTES >> 20);
  yaml_parser_t parser;
  if (!yaml_parser_initialize(&parser)) return OUT_OF_MEMORY();
  yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
  ryle_status status = parse(file, &parser, text);
  yaml_parser_delete(&parser);
  return status;
}

#else

ryle_status read_observation_file(const char *path, observation_file *file) {
  *file = (observation_file){.path = path};
  return FAIL(RYLE_UNSUPPORTED, "this build cannot read observation files: it lacks libyaml");
}

#endif
