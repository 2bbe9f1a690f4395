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

/// Empty if the text starts with a pair.
std::string_view loose_word(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t="));
  text.remove_prefix(word.size());
  skip_blanks(text);
  return text.starts_with('=') ? "" : word;
}

/// People leave out the quotes in pbc=T T F, where the first flag alone would stand for all three.
std::string_view take_flags(std::string_view& text) {
  const std::string_view whole = text;
  while (to_flag(loose_word(text))) take_token(text, kBlanks);
  const std::string_view flags = whole.substr(0, whole.size() - text.size());
  return flags.empty() ? take_token(text, kBlanks)
                       : flags.substr(0, flags.find_last_not_of(kBlanks) + 1);
}

}  // namespace

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices, [&](std::string_view choice) {
    return word.size() == choice.size() && lowercase(word) == lowercase(choice);
  });
}

std::optional<bool> to_flag(std::string_view word) {
  if (is_one_of(word, {"T", "True", "1"})) return true;
  if (is_one_of(word, {"F", "False", "0"})) return false;
  return std::nullopt;
}

bool starts_with_pair(std::string_view text) {
  skip_blanks(text);
  take_key(text);
  return text.starts_with('=');
}

XyzComment::XyzComment(std::string_view line) {
  if (line.find('=') == std::string_view::npos) return;  // Free text, whose quotes need not close.
  skip_blanks(line);
  while (!line.empty()) {
    const std::string_view key = take_key(line);
    if (!line.starts_with('=')) continue;
    line.remove_prefix(1);
    // In `name= energy=-1.5` the name is empty, and must not swallow the energy.
    const bool detached = line.substr(0, 1).find_first_of(kBlanks) == 0;
    skip_blanks(line);
    Pair& pair = pairs_.emplace_back(Pair{key});
    if (detached && starts_with_pair(line)) continue;
    pair.value = is_one_of(key, {"pbc"}) ? take_flags(line) : take_token(line, kBlanks);
    pair.next_word = loose_word(line);
  }
}

std::optional<XyzComment::Pair> XyzComment::find(std::string_view key) const {
  std::optional<Pair> found;
  for (const Pair& pair : pairs_) {
    if (!is_one_of(pair.key, {key})) continue;
    if (found && found->value != pair.value)
      throw Error("{} and {} disagree", found->key, pair.key);
    found = pair;
  }
  return found;
}

}  // namespace deepwell::datasets
