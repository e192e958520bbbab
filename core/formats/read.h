// Reads files of any supported format, which their content identifies.
#pragma once

#include <string>
#include <vector>

#include "core/formats/input.h"
#include "core/formats/options.h"
#include "core/table/table.h"

namespace somkit {

// Hands `sink` the rows of one input. Fails if there are none.
Status ReadInput(Input input, const ReadOptions& options, const ChunkSink& sink);

// The same for several files, or - for standard input, as one table with the first file's columns.
Status ReadFiles(const std::vector<std::string>& paths, const ReadOptions& options,
                 const ChunkSink& sink);

}  // namespace somkit
