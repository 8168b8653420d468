#include "sources/logs/api_errors.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "sources/logs/error_formats.hpp"

namespace portcullis {
namespace {

/// The text is read each time that this much has gathered.
constexpr std::size_t batch_size = std::size_t{1024} * 1024;
/// An error may list rules for this long, so the end of a batch waits for the next.
constexpr std::size_t longest_error = std::size_t{256} * 1024;
/// How far from an error its line and its context may reach.
constexpr std::size_t context_size = 2 * LogCursor::longest_word;

struct Format {
  /// Without white space, as in a LogText.
  std::string_view marker;
  std::optional<ApiError> (*read)(LogCursor& cursor);
};

constexpr auto formats = std::to_array<Format>({
    {"ser\"", read_api_server_error},
    {"attempttograntextraprivileges:", read_old_escalation},
    {"Forbidden(user=", read_kubelet_refusal},
    {"cannotsetblockOwnerDeletion", read_owner_refusal},
    {"\"isinvalid:", read_invalid_object},
    {"unknown(", read_unexplained_refusal},
    {"doesnotallowaccesstotherequestedresource(", read_unexplained_refusal},
    {"errorlookingupserviceaccount", read_missing_account},
    {"[rbac-escalation]", read_own_denial},
});

/// What gives away a refusal that no format has read.
constexpr auto clues = std::to_array<std::string_view>(
    {"/api", "orbidden", "FORBIDDEN", "attemptingtogrant", "inAPIgroup\""});

std::size_t find(std::string_view text, std::string_view marker, std::size_t from) {
  // memmem skips ahead, where string_view::find stops at each occurrence of the first letter.
  const void* const found =
      memmem(text.data() + from, text.size() - from, marker.data(), marker.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::optional<ApiError> read_clue(std::string_view clue, const LogCursor& line) {
  std::optional<ApiError> refused_url = read_refused_url(line);
  if (clue == clues.front()) {
    return refused_url;
  }
  // Each line is reported under the first clue that it has.
  const bool has_word = line.mentions({"orbidden", "FORBIDDEN"});
  if (refused_url || (has_word && clue != "orbidden" && clue != "FORBIDDEN")) {
    return std::nullopt;
  }
  const bool certain = !has_word || line.mentions({"is forbidden", "Forbidden (user="});
  return ApiError{.type = certain ? ApiError::Type::NotUnderstood : ApiError::Type::Mention,
                  .note = line.rest()};
}

}  // namespace

ApiErrorFinder::ApiErrorFinder(std::function<void(ApiError)> visit)
    : visit_(std::move(visit)), progress_(formats.size() + clues.size()) {}

void ApiErrorFinder::add_line(std::string_view line) {
  do {
    // A longer line is taken as wrapped.
    const std::string_view piece = line.substr(0, batch_size);
    line.remove_prefix(piece.size());
    text_.append_line(piece);
    if (const std::size_t size = text_.chars().size(); size >= batch_size) {
      read_up_to(size - longest_error, false);
    }
  } while (!line.empty());
}

void ApiErrorFinder::finish() { read_up_to(text_.chars().size(), true); }

void ApiErrorFinder::read_up_to(std::size_t limit, bool last) {
  const std::string_view chars = text_.chars();
  auto progress = progress_.begin();
  // `read` is given where the marker is, and returns where to go on.
  const auto each = [&](std::string_view marker, std::size_t end, const auto& read) {
    std::size_t& next = *progress++;
    for (std::size_t at = 0; (at = find(chars, marker, next)) < end;) {
      next = read(at);
    }
    next = std::max(next, end);
  };

  for (const Format& format : formats) {
    each(format.marker, limit, [&](std::size_t at) {
      LogCursor cursor(text_, at + format.marker.size());
      if (auto error = format.read(cursor)) {
        understood_.emplace_back(at, cursor.position());
        visit_(*std::move(error));
      }
      return cursor.position();
    });
  }
  std::ranges::sort(understood_);

  // These lag, so that every error near a clue has been read.
  const std::size_t clues_end = last ? limit : limit - context_size;
  for (const std::string_view clue : clues) {
    each(clue, clues_end, [&](std::size_t at) {
      const LogCursor line = LogCursor(text_, at).line();
      // When wrapped, "is forbidden:" may end the line before the one that names the user.
      constexpr std::size_t slack = std::string_view("isforbidden:U").size();
      const auto later =
          std::ranges::upper_bound(understood_, line.end() + slack, {}, &Span::first);
      if (later == understood_.begin() || std::prev(later)->second <= line.position()) {
        if (auto error = read_clue(clue, line)) {
          visit_(*std::move(error));
        }
      }
      return line.end();
    });
  }

  const std::size_t done = last ? limit : clues_end - context_size;
  text_.drop_front(done);
  const auto shift = [&](std::size_t& position) { position -= std::min(position, done); };
  std::ranges::for_each(progress_, shift);
  std::erase_if(understood_, [&](const auto& span) { return span.second <= done; });
  for (auto& [from, to] : understood_) {
    shift(from);
    shift(to);
  }
}

std::vector<ApiError> find_api_errors(std::string_view message) {
  std::vector<ApiError> errors;
  ApiErrorFinder finder([&](ApiError error) {
    if (error.type == ApiError::Type::Request || error.type == ApiError::Type::Grant) {
      errors.push_back(std::move(error));
    }
  });
  finder.add_line(message);
  finder.finish();
  return errors;
}

}  // namespace portcullis
