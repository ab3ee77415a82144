#include "app/cli/logs.h"

#include <ostream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/text/printable.h"

namespace rouse::app {
namespace {

// It polls, since only whole responses can be signed.
constexpr Duration follow_interval = 100ms;
constexpr Duration follow_retry = 1s;

void print_excerpt(const OutputView& output, std::ostream& out, std::ostream& err) {
  if (output.missed > 0) {
    err << "rouse: left out " << output.missed << " lines that came too fast\n";
  }
  for (const std::string& line : output.lines) {
    out << printable(line, /*keep_tabs=*/true) << '\n';
  }
  out.flush();
}

}  // namespace

void print_logs(AdminClient& rouse, const std::string& name, bool follow, std::ostream& out,
                std::ostream& err) {
  OutputView output = rouse.output(name, "");
  print_excerpt(output, out, err);
  for (std::string trouble; follow && out;) {
    std::this_thread::sleep_for(trouble.empty() ? follow_interval : follow_retry);
    try {
      output = rouse.output(name, output.cursor);
      print_excerpt(output, out, err);
      trouble.clear();
    } catch (const std::runtime_error& error) {
      if (std::exchange(trouble, error.what()) != error.what()) {
        err << "rouse: " << printable(trouble) << '\n';
      }
    }
  }
}

}  // namespace rouse::app
