#include "core/formats/bare_cells.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/formats/bare_cells.cc"
#include "hwy/foreach_target.h"

#include "core/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace somkit::HWY_NAMESPACE {

const char* TakeCells(const char* at, const char* end, char delimiter, std::vector<Text>& cells) {
  const hn::CappedTag<int8_t, 16> tag;
  const int stride = 64;
  for (const char* window = at; end - window >= stride; window += stride) {
    uint64_t stops = 0;
#pragma GCC unroll 4
    for (int i = 0; i < stride; i += hn::MaxLanes(tag)) {
      const auto bytes = hn::LoadU(tag, reinterpret_cast<const int8_t*>(window + i));
      // As signed bytes, all the characters that need care come before the parenthesis.
      const auto stop =
          hn::Or(hn::Lt(bytes, hn::Set(tag, '(')), hn::Eq(bytes, hn::Set(tag, delimiter)));
      stops |= uint64_t{Bits(tag, stop)} << i;
    }
    for (; stops != 0; stops &= stops - 1) {
      const char* stop = window + std::countr_zero(stops);
      if (*stop != delimiter) return at;
      cells.emplace_back(at, stop - at);
      at = stop + 1;
    }
  }
  return at;
}

}  // namespace somkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace somkit {

HWY_EXPORT(TakeCells);

const char* TakeBareCells(const char* at, const char* end, char delimiter,
                          std::vector<Text>& cells) {
  return HWY_DYNAMIC_DISPATCH(TakeCells)(at, end, delimiter, cells);
}

}  // namespace somkit
#endif
