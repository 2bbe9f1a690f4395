#include "deepwell/formats/torch/pickle.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <ranges>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell::torch {
namespace {

using Kind = Value::Kind;

/// A tensor takes about 40. The limit bounds the memory, since each makes at most a few values.
constexpr std::int64_t kMaxInstructions = 8'000'000;
constexpr std::size_t kMaxValues = 4'000'000;
constexpr std::size_t kMaxNameLength = 1000;

constexpr std::array<std::string_view, 2> kDicts = {"collections.OrderedDict",
                                                    "collections.defaultdict"};

/// Calls whose result is, as data, their first argument.
constexpr std::array<std::string_view, 11> kWrappers = {
    "__builtin__.set",
    "__builtin__.frozenset",
    "builtins.set",
    "builtins.frozenset",
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch.jit._pickle.build_boollist",
    "torch.jit._pickle.build_doublelist",
    "torch.jit._pickle.build_intlist",
    "torch.jit._pickle.build_tensorlist",
    "torch.jit._pickle.restore_type_tag"};

void expect(const Value& value, Kind kind, std::string_view name) {
  if (value.kind != kind) throw Error("the pickle has something else where {} belongs", name);
}

/// The stack machine that a pickle is a program for.
class Machine {
 public:
  Machine(std::string_view program, std::deque<Value>& values) : rest_(program), values_(values) {}

  const Value* run() {
    for (std::int64_t count = 0; count < kMaxInstructions; ++count) {
      const auto code = static_cast<unsigned char>(take(1)[0]);
      if (code == '.') return pop();
      if (!scalar(code) && !container(code) && !call(code) && !bookkeeping(code))
        throw Error("the pickle is damaged: {:#04x} is no instruction of protocols 2 to 5", code);
    }
    throw Error("the pickle has more than {} instructions", kMaxInstructions);
  }

 private:
  bool scalar(unsigned char code) {
    switch (code) {
      case 'N':
        return push({});
      case 0x88:
        return push({.kind = Kind::boolean, .integer = 1});
      case 0x89:
        return push({.kind = Kind::boolean});
      case 'K':
        return push_integer(static_cast<std::int64_t>(take_unsigned(1)));
      case 'M':
        return push_integer(static_cast<std::int64_t>(take_unsigned(2)));
      case 'J':
        return push_signed(take(4));
      case 0x8a:
        return push_signed(take_counted(1));
      case 0x8b:
        return push_signed(take_counted(4));
      case 'G':
        return push_real(take(8));
      case 0x8c:
        return push_text(take_counted(1));
      case 'X':
        return push_text(take_counted(4));
      case 0x8d:
        return push_text(take_counted(8));
      case 'C':
        return push({.kind = Kind::bytes, .text = take_counted(1)});
      case 'B':
        return push({.kind = Kind::bytes, .text = take_counted(4)});
      case 0x8e:
      case 0x96:
        return push({.kind = Kind::bytes, .text = take_counted(8)});
      default:
        return false;
    }
  }

  bool container(unsigned char code) {
    switch (code) {
      case ')':
      case ']':
      case 0x8f:
        return push({.kind = Kind::list});
      case 0x85:
      case 0x86:
      case 0x87:
        return push({.kind = Kind::list, .items = pop(code - 0x84)});
      case 't':
      case 'l':
      case 0x91:
        return push({.kind = Kind::list, .items = pop_marked()});
      case '}':
        return push({.kind = Kind::dict});
      case 'a':
        return extend(Kind::list, pop(1));
      case 'e':
      case 0x90:
        return extend(Kind::list, pop_marked());
      case 's':
        return extend(Kind::dict, pop(2));
      case 'u':
        return extend(Kind::dict, pop_marked());
      default:
        return false;
    }
  }

  bool call(unsigned char code) {
    switch (code) {
      case 'c':
        push_text(take_line());
        push_text(take_line());
        [[fallthrough]];
      case 0x93:
        return push_global(pop(2));
      case 0x92:
        pop();
        [[fallthrough]];  // The keyword arguments.
      case 'R':
      case 0x81:
        return push_object(pop(2));
      case 'Q':
        return push({.kind = Kind::reference, .items = pop(1)});
      case 'b': {
        const Value* state = pop();
        top()->state = state;
        return true;
      }
      default:
        return false;
    }
  }

  bool bookkeeping(unsigned char code) {
    switch (code) {
      case 0x80:
        take(1);
        break;  // The protocol.
      case 0x95:
        take(8);
        break;  // The length of a frame.
      case '(':
        marks_.push_back(stack_.size());
        break;
      case '0':
        pop();
        break;
      case '1':
        pop_marked();
        break;
      case '2':
        stack_.push_back(top());
        break;
      case 'q':
        remember(take_unsigned(1));
        break;
      case 'r':
        remember(take_unsigned(4));
        break;
      case 0x94:
        remember(memo_.size());
        break;
      case 'h':
        recall(take_unsigned(1));
        break;
      case 'j':
        recall(take_unsigned(4));
        break;
      default:
        return false;
    }
    return true;
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw Error("the pickle is cut off");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t take_unsigned(int size) {
    std::uint64_t number = 0;
    for (int shift = 0; const unsigned char byte : take(size)) {
      number |= std::uint64_t{byte} << shift;
      shift += 8;
    }
    return number;
  }

  std::string_view take_counted(int size_of_count) { return take(take_unsigned(size_of_count)); }

  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }

  bool push(Value value) {
    if (values_.size() == kMaxValues) throw Error("the pickle has more than {} values", kMaxValues);
    stack_.push_back(&values_.emplace_back(std::move(value)));
    return true;
  }

  bool push_text(std::string_view text) { return push({.kind = Kind::text, .text = text}); }
  bool push_integer(std::int64_t number) {
    return push({.kind = Kind::integer, .integer = number});
  }

  /// Two's complement, little-endian. What does not fit 64 bits becomes a real number.
  bool push_signed(std::string_view bytes) {
    const bool is_negative = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0;
    std::uint64_t bits = is_negative ? ~std::uint64_t{0} : 0;
    double real = is_negative ? -1 : 0;
    for (const unsigned char byte : std::views::reverse(bytes)) {
      bits = bits << 8 | byte;
      real = real * 256 + byte;
    }
    if (bytes.size() > 8) return push({.kind = Kind::real, .real = real});
    return push_integer(static_cast<std::int64_t>(bits));
  }

  bool push_real(std::string_view big_endian) {
    std::uint64_t bits = 0;
    for (const unsigned char byte : big_endian) bits = bits << 8 | byte;
    return push({.kind = Kind::real, .real = std::bit_cast<double>(bits)});
  }

  bool push_global(std::vector<Value*> names) {
    if (names[0]->as_text().size() + names[1]->as_text().size() > kMaxNameLength)
      throw Error("the pickle names a class of more than {} characters", kMaxNameLength);
    return push({.kind = Kind::global, .items = std::move(names)});
  }

  bool push_object(std::vector<Value*> call) {
    expect(*call[0], Kind::global, "a class");
    const std::string name = call[0]->class_name();
    const std::vector<Value*>& arguments = call[1]->as_list();
    if (std::ranges::count(kDicts, name) > 0) return push({.kind = Kind::dict});
    if (std::ranges::count(kWrappers, name) > 0 && !arguments.empty()) {
      stack_.push_back(arguments.front());
      return true;
    }
    return push({.kind = Kind::object, .items = std::move(call)});
  }

  bool extend(Kind kind, const std::vector<Value*>& items) {
    Value& target = *top();
    if (target.kind == Kind::object) return true;  // Of an unknown class, only the name is used.
    expect(target, kind, "a list or dict");
    if (kind == Kind::dict && items.size() % 2 != 0) throw Error("the pickle has a lone key");
    target.items.insert(target.items.end(), items.begin(), items.end());
    return true;
  }

  void check_stack(std::size_t count) const {
    if (stack_.size() < count + (marks_.empty() ? 0 : marks_.back()))
      throw Error("the pickle is damaged: an instruction lacks its operands");
  }

  Value* top() const {
    check_stack(1);
    return stack_.back();
  }

  Value* pop() { return pop(1).front(); }

  std::vector<Value*> pop(std::size_t count) {
    check_stack(count);
    std::vector<Value*> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<Value*> pop_marked() {
    if (marks_.empty()) throw Error("the pickle is damaged: a list has no start");
    std::vector<Value*> items = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void remember(std::uint64_t index) { memo_[index] = top(); }

  void recall(std::uint64_t index) {
    const auto entry = memo_.find(index);
    if (entry == memo_.end()) throw Error("the pickle is damaged: it recalls an unknown value");
    stack_.push_back(entry->second);
  }

  std::string_view rest_;
  std::deque<Value>& values_;
  std::vector<Value*> stack_;
  std::vector<std::size_t> marks_;  // Heights of the stack.
  std::map<std::uint64_t, Value*> memo_;
};

}  // namespace

std::string Value::class_name() const {
  if (kind == Kind::object) return items[0]->class_name();
  return kind == Kind::global ? fmt::format("{}.{}", items[0]->text, items[1]->text) : "";
}

const Value* Value::find(std::string_view key) const {
  if (kind != Kind::dict) return nullptr;
  for (std::size_t end = items.size(); end > 0; end -= 2) {  // A later entry replaces an earlier.
    if (items[end - 2]->kind == Kind::text && items[end - 2]->text == key) return items[end - 1];
  }
  return nullptr;
}

const Value& Value::operator[](std::size_t index) const {
  if (index >= as_list().size()) throw Error("the pickle has a list that is too short");
  return *items[index];
}

const Value& Value::arguments() const {
  expect(*this, Kind::object, "an object");
  return *items[1];
}

const std::vector<Value*>& Value::as_list() const {
  expect(*this, Kind::list, "a list");
  return items;
}

std::int64_t Value::as_integer() const {
  expect(*this, Kind::integer, "an integer");
  return integer;
}

std::string_view Value::as_text() const {
  expect(*this, Kind::text, "a string");
  return text;
}

Pickle::Pickle(std::string bytes)
    : bytes_(std::move(bytes)), root_(Machine(bytes_, values_).run()) {}

}  // namespace deepwell::torch
