#include "server/store/table_file.h"

#include "core/base/record.h"

namespace somkit {
namespace {

constexpr Text kMagic = "SOMKITT1";

}  // namespace

Status AppendChunk(const v1::Table& chunk, int64_t rows, Blobs::Draft& draft) {
  if (draft.size() == 0) RETURN_IF_ERROR(draft.Append(kMagic));
  return draft.Append(EncodeRecord(chunk, static_cast<uint32_t>(rows)));
}

StatusOr<TableSource> OpenTable(const StatusOr<std::shared_ptr<const MappedFile>>& mapped,
                                const std::string& what) {
  const auto damaged = [what](const Status& status) {
    return Prefixed(what + " cannot be read: ", status);
  };

  if (!mapped.ok()) return damaged(mapped.status());
  Text bytes = (*mapped)->bytes();
  if (const Status status = ConsumeMagic(kMagic, bytes); !status.ok()) return damaged(status);
  TableSource source;
  auto records = std::make_shared<std::vector<Record>>();
  while (!bytes.empty()) {
    const StatusOr<Record> record = NextRecord(bytes);
    if (!record.ok()) return damaged(record.status());
    records->push_back(*record);
    source.starts.push_back(source.rows() + record->rows);
    MappedFile::Release(record->payload);
  }
  source.read = [file = *mapped, records, damaged](int64_t chunk) -> StatusOr<v1::Table> {
    v1::Table table;
    const Status status = DecodeRecord((*records)[chunk], table);
    MappedFile::Release((*records)[chunk].payload);
    if (!status.ok()) return damaged(status);
    return table;
  };
  return source;
}

}  // namespace somkit
