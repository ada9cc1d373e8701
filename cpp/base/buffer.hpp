#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/index.hpp"

namespace mlpcore {

struct Uninitialised {};

// An array that starts on a cache line. One more line follows it, so a kernel may read a whole
// vector at any element.
template <class T>
class Buffer {
public:
    Buffer() = default;

    Buffer(Index size, Uninitialised)
        : storage_(new T[static_cast<std::size_t>(size + 2 * kLine)]), size_(size) {
        const auto address = reinterpret_cast<std::uintptr_t>(storage_.get());
        data_ = storage_.get() + (kCacheLine - address % kCacheLine) % kCacheLine / sizeof(T);
        std::fill_n(data_ + size, kLine, T{});
    }

    explicit Buffer(Index size) : Buffer(size, Uninitialised{}) { fill(T{}); }

    Buffer(const T* values, Index size) : Buffer(size, Uninitialised{}) { assign(values); }

    Buffer(Buffer&& other) noexcept { swap(other); }

    Buffer& operator=(Buffer&& other) noexcept {
        swap(other);
        return *this;
    }

    void swap(Buffer& other) noexcept {
        std::swap(storage_, other.storage_);
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
    }

    // Makes room for `size` elements. The contents are unspecified afterwards.
    T* reserve(Index size) {
        if (size > size_) *this = Buffer(size, Uninitialised{});
        return data_;
    }

    void fill(T value) { std::fill_n(data_, size_, value); }
    void assign(const T* values) { std::copy_n(values, size_, data_); }

    T* data() { return data_; }
    const T* data() const { return data_; }
    Index size() const { return size_; }
    T& operator[](Index i) { return data_[i]; }
    const T& operator[](Index i) const { return data_[i]; }

private:
    static constexpr Index kLine = kCacheLine / Index{sizeof(T)};

    std::unique_ptr<T[]> storage_;
    T* data_ = nullptr;
    Index size_ = 0;
};

}  // namespace mlpcore
