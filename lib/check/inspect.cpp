#include "check/inspect.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{2} << 20;
constexpr std::size_t max_suspects = 16;

// Reads a tensor's memory from front to back, a chunk at a time. Offsets are in bytes.
class Scanner {
 public:
  explicit Scanner(const TestTensor& tensor) : tensor_(tensor) {}

  // Calls `visit(offset, data, bytes)` on pieces of [begin, end) until it returns false.
  template <class Visit>
  void scan(std::size_t begin, std::size_t end, const Visit& visit) {
    while (begin < end) {
      if (begin >= first_ + chunk_.size()) {
        first_ = begin;
        chunk_.resize(std::min(chunk_bytes, tensor_.memory.size() - begin));
        tensor_.memory.read(begin, chunk_.data(), chunk_.size());
      }
      const std::size_t bytes = std::min(end, first_ + chunk_.size()) - begin;
      if (!visit(begin, chunk_.data() + (begin - first_), bytes)) return;
      begin += bytes;
    }
  }

  // The first byte in [begin, end) that is not what it was before the run.
  std::optional<std::size_t> first_change(std::size_t begin, std::size_t end) {
    const std::vector<unsigned char>& pattern = tensor_.pattern;
    std::optional<std::size_t> change;
    scan(begin, end, [&](std::size_t offset, const unsigned char* data, std::size_t bytes) {
      for (std::size_t done = 0; done < bytes && !change;) {
        const std::size_t phase = (offset + done) % pattern.size();
        const std::size_t length = std::min(bytes - done, pattern.size() - phase);
        if (std::memcmp(data + done, &pattern[phase], length) != 0) {
          const auto differs = std::mismatch(data + done, data + done + length, &pattern[phase]);
          change = offset + (differs.first - data);
        }
        done += length;
      }
      return !change;
    });
    return change;
  }

 private:
  const TestTensor& tensor_;
  std::vector<unsigned char> chunk_;
  std::size_t first_ = 0;
};

template <class Bits>
std::size_t find_all_set(const unsigned char* data, std::size_t from, std::size_t bytes,
                         Bits mask) {
  const auto is_set = [&](std::size_t at) {
    Bits bits;
    std::memcpy(&bits, data + at, sizeof bits);
    return (bits & mask) == mask;
  };
  // A loop of fixed length with no branch in it is vectorized.
  constexpr std::size_t block = 128;
  for (; from + block * sizeof(Bits) <= bytes; from += block * sizeof(Bits)) {
    Bits found = 0;
    for (std::size_t i = 0; i < block; ++i) found += is_set(from + i * sizeof(Bits)) ? 1 : 0;
    if (found != 0) break;
  }
  while (from < bytes && !is_set(from)) from += sizeof(Bits);
  return from;
}

// The offset of the next element whose exponent is all ones, or `bytes`.
std::size_t find_non_finite(DataType type, const unsigned char* data, std::size_t from,
                            std::size_t bytes) {
  if (!is_real(type)) return bytes;
  const TypeTraits& traits = traits_of(type);
  const std::uint64_t mask = ((std::uint64_t{1} << traits.exponent_bits) - 1)
                             << traits.mantissa_bits;
  switch (size_of(type)) {
    case 8:
      return find_all_set(data, from, bytes, mask);
    case 4:
      return find_all_set(data, from, bytes, static_cast<std::uint32_t>(mask));
    case 2:
      return find_all_set(data, from, bytes, static_cast<std::uint16_t>(mask));
    default:
      fail(ErrorKind::invalid_use, "elements of ", type, " cannot be inspected.");
  }
}

// For a tensor that does not overlap itself.
Dims index_of_offset(const TestTensor& tensor, std::int64_t offset) {
  const Dims& strides = tensor.view.strides;
  Dims index = filled(strides.size(), 0);
  for (const std::int64_t axis : memory_order(strides)) {
    if (tensor.view.dims[axis] == 1) continue;
    index[axis] = offset / strides[axis];
    offset %= strides[axis];
  }
  return index;
}

// A tensor as runs of adjacent elements, in memory order.
struct Runs {
  Dims dims;
  Dims strides;
  std::int64_t length = 1;
};

Runs runs_of(const TestTensor& tensor) {
  const Dims order = memory_order(tensor.view.strides);
  Runs runs{permuted(tensor.view.dims, order), permuted(tensor.view.strides, order)};
  for (std::size_t axis = order.size(); axis-- > 0;) {
    if (runs.dims[axis] == 1) continue;
    if (runs.strides[axis] != runs.length) break;
    runs.length *= runs.dims[axis];
    runs.dims[axis] = 1;
  }
  return runs;
}

// Looks through the elements in the bytes [begin, end).
void inspect_run(const TestTensor& tensor, Scanner& scanner, std::size_t begin, std::size_t end,
                 Inspection& found) {
  const DataType type = tensor.view.type;
  const std::size_t size = size_of(type);
  scanner.scan(begin, end, [&](std::size_t offset, const unsigned char* data, std::size_t bytes) {
    for (std::size_t at = 0; (at = find_non_finite(type, data, at, bytes)) < bytes; at += size) {
      const bool poisoned =
          std::all_of(data + at, data + at + size, [](auto byte) { return byte == poison; });
      if (!poisoned && found.suspects.size() == max_suspects) continue;
      const Dims index = index_of_offset(tensor, (offset + at) / size);
      if (poisoned) {
        found.fault =
            cat(tensor.name, index, " was never written, or came from memory that never was");
        return false;
      }
      found.suspects.push_back(offset_of(index, packed.strides(tensor.view.dims)));
    }
    return true;
  });
}

std::string overrun_of(const TestTensor& tensor) {
  const std::string overrun = tensor.memory.overrun();
  return overrun.empty() ? overrun : cat(tensor.name, " ", overrun);
}

}  // namespace

std::string inspect_input(const TestTensor& tensor) {
  const auto change = Scanner(tensor).first_change(0, tensor.memory.size());
  if (!change) return overrun_of(tensor);
  const DataType type = tensor.view.type;
  const std::size_t element = *change / size_of(type);
  double now = 0;
  tensor.memory.read(element * size_of(type), &now, size_of(type));
  return cat("the input ", tensor.name, " was changed: at offset ", element, " it holds ",
             load_number(type, &now), ", and held ",
             load_number(type, &tensor.pattern[element * size_of(type) % tensor.pattern.size()]));
}

Inspection inspect_output(const TestTensor& tensor, Unwritten unwritten) {
  Inspection found{overrun_of(tensor), {}};
  if (!found.fault.empty() || tensor.memory.size() == 0) return found;
  const std::size_t size = size_of(tensor.view.type);
  const Runs runs = runs_of(tensor);
  Scanner scanner(tensor);
  std::size_t end = 0;
  Dims run = filled(runs.dims.size(), 0);
  do {
    const std::size_t begin = offset_of(run, runs.strides) * size;
    if (const auto change = scanner.first_change(end, begin)) {
      found.fault = cat("a gap in ", tensor.name, " was written, at offset ", *change / size,
                        " under the strides ", tensor.view.strides);
      break;
    }
    end = begin + runs.length * size;
    if (unwritten == Unwritten::refused) inspect_run(tensor, scanner, begin, end, found);
  } while (found.fault.empty() && advance(run, runs.dims));
  return found;
}

}  // namespace cudnnkit::detail
