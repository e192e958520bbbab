// Memory for large arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace somkit {

// Aligned for any vector instruction; large blocks get huge pages. Throws std::bad_alloc.
void* AllocateAligned(size_t bytes);
void FreeAligned(void* memory, size_t bytes);

// For a program's main. Chunks and work arrays come and go by the megabyte, and by default the C
// library hands each back to the system, only to fault it in again.
void KeepFreedMemory();

template <typename T>
struct AlignedAllocator {
  using value_type = T;
  AlignedAllocator() = default;
  template <typename U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
  T* allocate(size_t count) { return static_cast<T*>(AllocateAligned(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { FreeAligned(memory, count * sizeof(T)); }
  template <typename U>
  void construct(U* place) {
    ::new (place) U;
  }
  bool operator==(const AlignedAllocator&) const = default;
};

// A vector whose new elements are left uninitialised unless a value is given.
template <typename T>
using Buffer = std::vector<T, AlignedAllocator<T>>;

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t multiple) { return CeilDiv(a, multiple) * multiple; }

}  // namespace somkit
