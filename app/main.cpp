#include <exception>
#include <iostream>
#include <utility>
#include <variant>

#include "activator/drivers/process/supervisor.h"
#include "app/cli/command_line.h"
#include "app/serve.h"

int main(int argc, char** argv) try {
  if (auto status = rouse::activator::run_supervisor_if_asked(argc, argv)) {
    return *status;
  }
  auto outcome =
      rouse::app::run_command_line({argv + 1, argv + argc}, ROUSE_VERSION, std::cout, std::cerr);
  if (auto* loaded = std::get_if<rouse::config::Loaded>(&outcome)) {
    return rouse::app::serve(std::move(*loaded), {argv, argv + argc});
  }
  return std::get<rouse::app::ExitCode>(outcome);
} catch (const std::exception& error) {
  std::cerr << "rouse: " << error.what() << '\n';
  return rouse::app::exit_failure;
}
