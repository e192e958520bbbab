// Tells titles, names and units from data.
#pragma once

#include "core/formats/options.h"
#include "core/formats/sample.h"

namespace somkit {

struct Top {
  size_t first = 0;     // The first record that is not a title.
  bool header = false;  // Whether that has the names.
  size_t data = 0;      // The first record of data, after any units.
};

// Most of the records have `width` cells.
Top FindTop(std::span<const Record> records, size_t width, const ReadOptions& options);

}  // namespace somkit
