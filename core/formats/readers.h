// One reader per format. Each hands on chunks with the same columns, in bounded memory.
#pragma once

#include "core/formats/input.h"
#include "core/formats/options.h"
#include "core/table/table.h"

namespace somkit {

// These take text. In `ragged` input, a record may leave out empty last cells.
Status ReadDelimited(Input& input, const ReadOptions& options, const ChunkSink& sink,
                     bool ragged = false);
Status ReadArff(Input& input, const ReadOptions& options, const ChunkSink& sink);
Status ReadLrn(Input& input, const ReadOptions& options, const ChunkSink& sink);
Status ReadLibsvm(Input& input, const ReadOptions& options, const ChunkSink& sink);
Status ReadPak(Input& input, const ReadOptions& options, const ChunkSink& sink);

// These take bytes.
Status ReadNpy(Input& input, const ReadOptions& options, const ChunkSink& sink);
Status ReadFcs(Input& input, const ReadOptions& options, const ChunkSink& sink);
Status ReadXlsx(Input& input, const ReadOptions& options, const ChunkSink& sink);

}  // namespace somkit
