#pragma once

#include <memory>

namespace portcullis {

template <auto Free>
struct FreeWith {
  template <typename T>
  void operator()(T* object) const {
    Free(object);
  }
};

/// Owns an object from a C library, as in `Handle<X509, X509_free>`.
template <typename T, auto Free>
using Handle = std::unique_ptr<T, FreeWith<Free>>;

}  // namespace portcullis
