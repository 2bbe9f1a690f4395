#include "deepwell/datasets/xyz_comment.h"

#include <algorithm>

#include "deepwell/base/error.h"

namespace deepwell::datasets {
namespace {

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
}

/// The position of what closes the quote or bracket that `text` starts with.
std::size_t find_closing(std::string_view text) {
  const char opening = text.front();
  const char closing = opening == '[' ? ']' : opening == '{' ? '}' : opening;
  std::size_t depth = 1;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == closing) {
      if (--depth == 0) return at;
    } else if (text[at] == opening) {
      ++depth;
    }
  }
  throw Error("the {} at {} is never closed", opening, excerpt(text));
}

/// Removes a token and the blanks after it. It is enclosed, or else runs up to one of `ends`.
std::string_view take_token(std::string_view& text, std::string_view ends) {
  const bool enclosed = text.substr(0, 1).find_first_of("\"'[{") == 0;
  const std::string_view token =
      enclosed ? text.substr(1, find_closing(text) - 1) : text.substr(0, text.find_first_of(ends));
  text.remove_prefix(token.size() + (enclosed ? 2 : 0));
  skip_blanks(text);
  return token;
}

std::string_view take_key(std::string_view& text) { return take_token(text, " \t="); }

bool starts_with_pair(std::string_view text) {
  take_key(text);
  return text.starts_with('=');
}

}  // namespace

XyzComment::XyzComment(std::string_view line) {
  skip_blanks(line);
  while (!line.empty()) {
    const std::string_view key = take_key(line);
    if (!line.starts_with('=')) continue;
    line.remove_prefix(1);
    // In `name= energy=-1.5` the name is empty, and must not swallow the energy.
    const bool detached = line.substr(0, 1).find_first_of(kBlanks) == 0;
    skip_blanks(line);
    pairs_.push_back({key, detached && starts_with_pair(line) ? "" : take_token(line, kBlanks)});
  }
}

std::optional<XyzComment::Pair> XyzComment::find(std::string_view key) const {
  std::optional<Pair> found;
  for (const Pair& pair : pairs_) {
    if (lowercase(pair.key) != lowercase(key)) continue;
    if (found && found->value != pair.value)
      throw Error("{} and {} disagree", found->key, pair.key);
    found = pair;
  }
  return found;
}

}  // namespace deepwell::datasets
