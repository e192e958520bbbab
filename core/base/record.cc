#include "core/base/record.h"

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace somkit {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Header {
  uint32_t size;
  uint32_t rows;
  uint64_t checksum;
};

uint64_t Checksum(absl::string_view payload, uint32_t rows) {
  return XXH3_64bits_withSeed(payload.data(), payload.size(), rows);
}

}  // namespace

std::string EncodeRecord(const google::protobuf::MessageLite& message, uint32_t rows) {
  std::string bytes(sizeof(Header), 0);
  message.AppendToString(&bytes);
  const absl::string_view payload = absl::string_view(bytes).substr(sizeof(Header));
  const Header header{static_cast<uint32_t>(payload.size()), rows, Checksum(payload, rows)};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

StatusOr<Record> NextRecord(absl::string_view& bytes) {
  Header header{};
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  if (bytes.size() < sizeof header + header.size)
    return absl::DataLossError("the file is cut short");
  const Record record{header.rows, header.checksum, bytes.substr(sizeof header, header.size)};
  bytes.remove_prefix(sizeof header + header.size);
  return record;
}

Status DecodeRecord(const Record& record, google::protobuf::MessageLite& message) {
  if (Checksum(record.payload, record.rows) != record.checksum) {
    return absl::DataLossError("the file's checksum does not match its content");
  }
  if (!message.ParseFromArray(record.payload.data(), static_cast<int>(record.payload.size()))) {
    return absl::DataLossError("the file's content cannot be parsed");
  }
  return OkStatus();
}

Status ConsumeMagic(absl::string_view magic, absl::string_view& bytes) {
  if (absl::ConsumePrefix(&bytes, magic)) return OkStatus();
  if (bytes.size() >= magic.size() && absl::StartsWith(bytes, magic.substr(0, magic.size() - 1))) {
    return absl::FailedPreconditionError("the file was written by a newer somkit");
  }
  return absl::DataLossError("the file does not start as somkit's files do");
}

}  // namespace somkit
