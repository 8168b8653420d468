# Most of the time that a small file takes to compile goes to other projects' headers. With
# PORTCULLIS_PRECOMPILE they are parsed once for the libraries and once for the tests. The project's
# own headers stay out, so that an edit rebuilds no more than it would otherwise.

# A target that does nothing but precompile the common headers and any others that are named.
function(portcullis_add_precompiled_headers target)
  set(source "${CMAKE_BINARY_DIR}/generated/empty.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "")
  add_library(${target} OBJECT "${source}")
  target_link_libraries(${target} PRIVATE Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <atomic> <chrono> <condition_variable> <deque> <filesystem> <functional>
    <list> <map> <memory> <mutex> <optional> <ranges> <set> <span> <sstream> <string> <thread>
    <unordered_map> <vector> <boost/container/small_vector.hpp>
    <boost/unordered/unordered_flat_set.hpp> <fmt/format.h> <nlohmann/json.hpp> ${ARGN})
  # A timestamp in the result would make every later compilation miss in ccache.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

function(portcullis_use_precompiled_headers target headers)
  if(PORTCULLIS_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${headers})
  endif()
endfunction()

if(PORTCULLIS_PRECOMPILE)
  portcullis_add_precompiled_headers(library_headers)
endif()
