#include "tool/command.hpp"

int main(int argc, char** argv) {
  return static_cast<int>(cudnnkit::detail::run_command_line({argv + 1, argv + argc}));
}
