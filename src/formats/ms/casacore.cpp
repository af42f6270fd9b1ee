extern "C" {
#include "formats/ms/tables.h"
}

#include <casacore/casa/OS/Path.h>
#include <casacore/ms/MeasurementSets/MeasurementSet.h>
#include <casacore/tables/DataMan/StandardStMan.h>
#include <casacore/tables/DataMan/TiledShapeStMan.h>
#include <casacore/tables/Tables/ArrColDesc.h>
#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/PlainTable.h>
#include <casacore/tables/Tables/ScalarColumn.h>
#include <casacore/tables/Tables/SetupNewTab.h>
#include <casacore/tables/Tables/TableRecord.h>

#include <algorithm>
#include <mutex>

using namespace casacore;

struct ms_tables {
  String folder;
  MeasurementSet *set = nullptr;
  bool failed = false;
  ms_tables *next_abandoned = nullptr;
};

namespace {

std::mutex library_lock; // casacore has static state, and each output has its own thread
ms_tables *abandoned;

template <typename Work> ryle_status guarded(ms_tables *tables, Work work) {
  std::lock_guard<std::mutex> hold(library_lock);
  try {
    work();
    return RYLE_OK;
  } catch (const std::exception &fault) {
    if (tables) tables->failed = true;
    ryle_set_error("%s", fault.what());
    return RYLE_IO_FAILED;
  }
}

void set_frame(TableRecord &keywords, const char *frame) {
  keywords.rwSubRecord("MEASINFO").define("Ref", frame);
}

TableDesc describe_main_table(int64_t products) {
  TableDesc description = MS::requiredTableDesc();
  MS::addColumnToDesc(description, MS::DATA, 2);
  MS::addColumnToDesc(description, MS::WEIGHT_SPECTRUM, 2);
  for (const char *name : {"WEIGHT", "SIGMA"})
    description.rwColumnDesc(name).setShape(IPosition(1, products), true);
  set_frame(description.rwColumnDesc("UVW").rwKeywordSet(), "ICRS");
  return description;
}

void create_tables(ms_tables &tables, int64_t products, int64_t channels) {
  if (Path(tables.folder).expandedName() != tables.folder || tables.folder.contains("::"))
    throw AipsError("casacore gives $ and :: a meaning of its own in a path; choose another name");
  enum { BUCKET_BYTES = 1 << 15 };
  SetupNewTable setup(tables.folder, describe_main_table(products), Table::New);
  setup.bindAll(StandardStMan("Standard", BUCKET_BYTES, MS_CACHE_BYTES / BUCKET_BYTES));
  int64_t rows = std::max<int64_t>(1, MS_TILE_BYTES / (products * channels * 8));
  for (const char *name : {"DATA", "FLAG", "WEIGHT_SPECTRUM"})
    setup.bindColumn(
        name, TiledShapeStMan(String("Tiled") + name, IPosition(3, products, channels, rows)));
  // A reader that got the lock could hold up a live job.
  tables.set = new MeasurementSet(setup, TableLock(TableLock::PermanentLocking));
  tables.set->createDefaultSubtables(Table::New);
  for (const char *name : {"DELAY_DIR", "PHASE_DIR", "REFERENCE_DIR"})
    set_frame(TableColumn(tables.set->field(), name).rwKeywordSet(), "ICRS");
  // pyuvdata's addition. Without it, pyuvdata guesses the site.
  tables.set->observation().addColumn(ArrayColumnDesc<double>("TELESCOPE_LOCATION", 1));
}

template <typename T>
void put_cells(const Table &table, const ms_column &column, const T *values, const Slicer &rows) {
  int64_t count = rows.length()[0];
  IPosition shape;
  for (int64_t length : column.lengths)
    if (length) shape.append(IPosition(1, length));
  int64_t cell = shape.empty() ? 1 : shape.product();
  shape.append(IPosition(1, count));
  Array<T> cells =
      column.repeated ? Array<T>(shape) : Array<T>(shape, const_cast<T *>(values), SHARE);
  for (int64_t row = 0; column.repeated && row < count; row++)
    std::copy_n(values, cell, cells.data() + row * cell);
  if (shape.size() == 1)
    ScalarColumn<T>(table, column.name).putColumnRange(rows, Vector<T>(cells));
  else
    ArrayColumn<T>(table, column.name).putColumnRange(rows, cells);
}

void put_texts(const Table &table, const ms_column &column, const Slicer &rows) {
  int64_t count =
      (column.repeated ? 1 : rows.length()[0]) * std::max<int64_t>(column.lengths[0], 1);
  const auto *texts = static_cast<const char *const *>(column.values);
  put_cells(table, column, std::vector<String>(texts, texts + count).data(), rows);
}

void put_column(const Table &table, const ms_column &column, const Slicer &rows) {
  const void *values = column.values;
  switch (column.type) {
  case MS_BOOL: return put_cells(table, column, static_cast<const bool *>(values), rows);
  case MS_INT: return put_cells(table, column, static_cast<const int32_t *>(values), rows);
  case MS_FLOAT: return put_cells(table, column, static_cast<const float *>(values), rows);
  case MS_DOUBLE: return put_cells(table, column, static_cast<const double *>(values), rows);
  case MS_COMPLEX: return put_cells(table, column, static_cast<const Complex *>(values), rows);
  case MS_TEXT: return put_texts(table, column, rows);
  }
}

ryle_status create(const char *folder, int64_t products, int64_t channels, ms_tables **tables) {
  *tables = nullptr;
  ryle_status status = guarded(nullptr, [&] { *tables = new ms_tables{folder}; });
  return status ? status : guarded(*tables, [&] { create_tables(**tables, products, channels); });
}

ryle_status put(ms_tables *tables, const char *name, int64_t first_row, int64_t rows,
                const ms_column *columns) {
  return guarded(tables, [&] {
    Table table = name ? tables->set->keywordSet().asTable(name) : Table(*tables->set);
    int64_t lacking = first_row + rows - static_cast<int64_t>(table.nrow());
    if (lacking > 0) table.addRow(lacking);
    for (; columns->name; columns++)
      put_column(table, *columns, Slicer(IPosition(1, first_row), IPosition(1, rows)));
  });
}

// The main table comes last, so that its rows never name a field that is not on the disk.
ryle_status flush(ms_tables *tables) {
  return guarded(tables, [&] {
    tables->set->field().flush();
    tables->set->flush();
  });
}

// A table's destructor flushes. After a failure that would write half an integration, or throw and
// so end the program. The tables only give up their names.
void abandon(ms_tables *tables) {
  tables->next_abandoned = abandoned;
  abandoned = tables;
  for (const String &name : PlainTable::tableCache().getTableNames())
    if (name == tables->folder || name.startsWith(tables->folder + "/"))
      PlainTable::tableCache().remove(name);
}

void close_tables(ms_tables *tables) {
  guarded(nullptr, [&] {
    if (tables->failed) return abandon(tables);
    delete tables->set;
    delete tables;
  });
}

} // namespace

extern "C" __attribute__((visibility("default")))
const ms_library ryle_ms_library = {create, put, flush, close_tables};
