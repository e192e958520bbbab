// Flow Cytometry Standard 2.0 to 3.1, in list mode.
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/formats/binary.h"
#include "core/formats/chunks.h"
#include "core/formats/readers.h"
#include "core/math/decompose.h"
#include "core/math/multiply.h"

namespace somkit {
namespace {

constexpr int kMostChannels = 4096;

// A data set's TEXT segment, with the header's offsets.
class Keywords {
 public:
  // The first byte is the delimiter. Doubled, it stands for itself; the last may be absent.
  explicit Keywords(Text text) {
    std::vector<std::string> words(1);
    for (size_t at = 1; at < text.size(); ++at) {
      if (text[at] != text[0]) {
        words.back() += text[at];
      } else if (at + 1 < text.size() && text[at + 1] == text[0] && words.size() % 2 == 0) {
        words.back() += text[at++];
      } else {
        words.emplace_back();
      }
    }
    for (size_t i = 0; i + 1 < words.size(); i += 2) {
      values_[absl::AsciiStrToUpper(absl::StripAsciiWhitespace(words[i]))] =
          std::string(absl::StripAsciiWhitespace(words[i + 1]));
    }
  }

  std::string operator[](const std::string& key) const {
    return values_.contains(key) ? values_.at(key) : "";
  }

  int64_t data_begin = 0;  // Inclusive, from the start of the file.
  int64_t data_end = 0;

 private:
  std::map<std::string, std::string> values_;
};

// -1 unless the text is a count or an offset.
int64_t Whole(Text text) {
  int64_t value = 0;
  return absl::SimpleAtoi(text, &value) && value >= 0 && value < int64_t{1} << 48 ? value : -1;
}

StatusOr<Keywords> ReadKeywords(Input& input, int64_t base) {
  std::string header(58, 0);
  RETURN_IF_ERROR(input.ReadExactly(header.data(), header.size()));
  const auto offset = [&](size_t i) { return Whole(header.substr(10 + 8 * i, 8)); };
  if (!absl::StartsWith(header, "FCS") || offset(0) < 58 || offset(1) <= offset(0) ||
      offset(1) - offset(0) > 1 << 24) {
    return input.Fault("the FCS header is damaged");
  }
  if (header.substr(3, 3) > "3.1")
    return input.Fault(header.substr(0, 6), " is not read; export the file as FCS 3.1");
  RETURN_IF_ERROR(input.Seek(base + offset(0)));
  std::string text(offset(1) - offset(0) + 1, 0);
  RETURN_IF_ERROR(input.ReadExactly(text.data(), text.size()));
  Keywords keywords(text);
  // Offsets too great for the header stand in the text alone.
  const bool in_text = offset(2) <= 0 || offset(3) <= 0 || offset(3) == 99'999'999;
  keywords.data_begin = base + (in_text ? Whole(keywords["$BEGINDATA"]) : offset(2));
  keywords.data_end = base + (in_text ? Whole(keywords["$ENDDATA"]) : offset(3));
  return keywords;
}

struct Channel {
  std::string name;
  std::string marker;
  BinaryType type;
  uint64_t mask = ~uint64_t{0};
  double decades_per_step = 0;  // Not 0 for a logarithmic amplifier.
  double factor = 1;

  bool IsTime() const { return absl::EqualsIgnoreCase(name, "time"); }
  double Value(const char* at) const {
    const double value =
        type.kind == 'f' ? type.Value(at) : static_cast<double>(type.Bits(at) & mask);
    return factor * (decades_per_step > 0 ? std::pow(10, value * decades_per_step) : value);
  }
};

StatusOr<Channel> ReadChannel(const Keywords& keywords, int number, bool raw, const Input& input) {
  const auto own = [&](char letter) { return keywords[Cat("$P", number, letter)]; };
  Channel channel{own('N').empty() ? Cat("P", number) : own('N'), own('S')};
  for (std::string* text : {&channel.name, &channel.marker}) {
    if (!IsUtf8(*text))
      std::ranges::replace_if(*text, [](char c) { return !absl::ascii_isascii(c); }, '?');
  }
  const std::string kind = absl::AsciiStrToUpper(keywords["$DATATYPE"]);
  const int64_t bits = kind == "F" ? 32 : kind == "D" ? 64 : kind == "I" ? Whole(own('B')) : 0;
  if (bits < 8 || bits > 64 || bits % 8 != 0) {
    return input.Fault("data of type ", Quoted(kind), " with ", Quoted(own('B')),
                       " bits is not read");
  }
  channel.type = {kind == "I" ? 'u' : 'f', static_cast<int>(bits / 8),
                  !absl::StartsWith(keywords["$BYTEORD"], "1")};
  const double range = ParseNumber(own('R')).value_or(0);
  if (range >= 1 && range < 0x1p62) channel.mask = std::bit_ceil(static_cast<uint64_t>(range)) - 1;
  if (raw || channel.IsTime()) return channel;

  const std::pair<std::string, std::string> amplifier = absl::StrSplit(own('E'), ',');
  const double decades = ParseNumber(absl::StripAsciiWhitespace(amplifier.first)).value_or(0);
  const double offset = ParseNumber(absl::StripAsciiWhitespace(amplifier.second)).value_or(0);
  const double gain = ParseNumber(own('G')).value_or(0);
  if (decades > 0 && range > 0 && kind == "I") {
    channel.decades_per_step = decades / range;
    channel.factor = offset > 0 ? offset : 1;
  }
  if (gain > 0) channel.factor /= gain;
  return channel;
}

// The matrix that takes events to compensated events; empty if the file has no spillover matrix.
StatusOr<DoubleMatrix> Compensation(const Keywords& keywords, const std::vector<Channel>& channels,
                                    const Input& input) {
  std::string text;
  for (const char* key : {"SPILL", "$SPILL", "SPILLOVER", "$SPILLOVER"})
    text = keywords[key].empty() ? text : keywords[key];
  const std::vector<Text> words = absl::StrSplit(text, ',');
  const int64_t count = Whole(words[0]);
  if (text.empty() || count == 0) return DoubleMatrix();
  const Status malformed =
      input.Fault("the spillover matrix is malformed; pass --no-compensate to ignore it");
  const int64_t width = std::ssize(channels);
  if (count < 0 || count > width || width > 512 || std::ssize(words) != 1 + count + count * count)
    return malformed;
  std::vector<int64_t> places;
  for (Text name : std::span(words).subspan(1, count)) {
    name = absl::StripAsciiWhitespace(name);
    const int64_t named = std::ranges::find(channels, name, &Channel::name) - channels.begin();
    places.push_back(named < width ? named : Whole(name) - 1);
  }
  DoubleMatrix spillover(width, width, 0);
  for (int64_t j = 0; j < width; ++j) spillover[j][j] = 1;
  for (int64_t i = 0; i < count * count; ++i) {
    const double share =
        ParseNumber(absl::StripAsciiWhitespace(words[1 + count + i])).value_or(NAN);
    // A channel that the file lacks does no harm unless it takes part in some spill.
    if (share == (i / count == i % count ? 1 : 0)) continue;
    const auto [low, high] = std::minmax(places[i / count], places[i % count]);
    if (low < 0 || high >= width) return malformed;
    spillover[places[i / count]][places[i % count]] = share;
  }
  DoubleMatrix inverse = Inverse(spillover);
  if (!std::ranges::all_of(inverse.values(), [](double value) { return std::isfinite(value); }))
    return malformed;
  return inverse;
}

StatusOr<Keywords> FindDataSet(Input& input, const ReadOptions& options) {
  const int64_t wanted = options.sheet.empty() ? 1 : Whole(options.sheet);
  for (int64_t number = 1, base = 0;; ++number) {
    ASSIGN_OR_RETURN(Keywords keywords, ReadKeywords(input, base));
    const int64_t next = Whole(keywords["$NEXTDATA"]);
    if (options.sheet.empty() && next > 0)
      options.note(input.name() + ": read the first of several data sets; see --sheet.");
    if (number == wanted) return keywords;
    if (next <= 0)
      return input.Fault("there is no data set ", options.sheet, "; the last is ", number);
    RETURN_IF_ERROR(input.Seek(base += next));
  }
}

v1::Table ToChunk(const DoubleMatrix& events, const std::vector<Channel>& channels) {
  v1::Table chunk;
  for (int64_t j = 0; j < events.width(); ++j) {
    const auto fill = [&]<typename T>(std::span<T> values) {
      for (int64_t i = 0; i < events.rows(); ++i) values[i] = static_cast<T>(events[i][j]);
    };
    if (channels[j].type.FitsFloat()) {
      fill(AddFloats(chunk, channels[j].name, events.rows()));
    } else {
      fill(AddDoubles(chunk, channels[j].name, events.rows()));
    }
    chunk.mutable_columns()->rbegin()->set_alias(channels[j].marker);
    chunk.mutable_columns()->rbegin()->set_auxiliary(channels[j].IsTime());
  }
  return chunk;
}

}  // namespace

Status ReadFcs(Input& input, const ReadOptions& options, const ChunkSink& sink) {
  ASSIGN_OR_RETURN(const Keywords keywords, FindDataSet(input, options));
  const int64_t width = Whole(keywords["$PAR"]);
  if (width < 1 || width > kMostChannels)
    return input.Fault("$PAR must be from 1 to ", kMostChannels);
  if (keywords["$MODE"] == "C" || keywords["$MODE"] == "U")
    return input.Fault("it holds histograms, not events");
  std::vector<Channel> channels(width);
  int64_t event_bytes = 0;
  for (int j = 0; j < width; ++j) {
    ASSIGN_OR_RETURN(channels[j], ReadChannel(keywords, j + 1, options.raw, input));
    event_bytes += channels[j].type.bytes;
  }
  DoubleMatrix compensation;
  if (options.compensate && !options.raw) {
    ASSIGN_OR_RETURN(compensation, Compensation(keywords, channels, input));
  }
  // The data's end may be stated a byte too far, or too near.
  const int64_t room =
      (keywords.data_end - keywords.data_begin + (event_bytes > 2 ? 2 : 1)) / event_bytes;
  const int64_t events = keywords["$TOT"].empty() ? room : Whole(keywords["$TOT"]);
  if (keywords.data_begin < 58 || events < 0 || events > room) {
    return input.Fault("$TOT is ", Quoted(keywords["$TOT"]), ", but the data segment has room for ",
                       room, " events");
  }
  RETURN_IF_ERROR(input.Seek(keywords.data_begin));
  const int64_t step = kChunkBytes / 4 / width;
  for (int64_t done = 0; done < events; done += step) {
    DoubleMatrix values(std::min(step, events - done), width);
    std::string bytes(values.rows() * event_bytes, 0);
    RETURN_IF_ERROR(input.ReadExactly(bytes.data(), bytes.size()));
    const char* at = bytes.data();
    for (int64_t i = 0; i < values.rows(); ++i) {
      for (int64_t j = 0; j < width; at += channels[j++].type.bytes)
        values[i][j] = channels[j].Value(at);
    }
    RETURN_IF_ERROR(sink(
        ToChunk(compensation.rows() > 0 ? Times<double>(values, compensation) : values, channels)));
  }
  return OkStatus();
}

}  // namespace somkit
