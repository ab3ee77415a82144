#include "app/cli/help.h"

#include <fmt/core.h>

#include "base/text/text.h"

namespace rouse::app {
namespace {

constexpr std::string_view help_on_names =
    "A SERVICE is named as \"rouse status\" shows it, and may leave out a port that is its only "
    "one. "
    "For why, wake and sleep it may be a namespace that is an environment.";

// `text` after `lead`, with its further lines indented as far.
std::string wrapped(std::string_view lead, std::string_view text) {
  constexpr size_t width = 80;
  std::string done;
  std::string line(lead);
  while (!text.empty()) {
    const std::string_view word = take_until(text, ' ');
    if (line.size() > lead.size() && line.size() + 1 + word.size() > width) {
      done.append(line).push_back('\n');
      line.assign(lead.size(), ' ');
    }
    line.append(line.size() > lead.size() ? " " : "").append(word);
  }
  return done + line + '\n';
}

std::string usage_line(const Subcommand& command, std::string_view form) {
  return std::string(trim(fmt::format("rouse {} {}", command.name, form)));
}

// "-c, --config FILE".
std::string heading_of(const Option& option) {
  return std::string(trim(fmt::format("{}{}{} {}", option.letter, option.letter.empty() ? "" : ", ",
                                      option.name, placeholder_of(option.value))));
}

// Otherwise roff sets hyphens and curly quotes, which a shell does not take.
std::string as_roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '-') {
      escaped += "\\-";
    } else if (c == '\'') {
      escaped += "\\(aq";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string man_section_on(const Subcommand& command) {
  std::string text = fmt::format(".SS {}\n.nf\n", as_roff(command.name));
  for (const std::string_view form : command.forms) {
    text += fmt::format("\\fB{}\\fR\n", as_roff(usage_line(command, form)));
  }
  text += fmt::format(".fi\n.PP\n{}.\n", as_roff(command.summary));
  if (!command.details.empty()) {
    text += as_roff(command.details) + '\n';
  }
  if (!command.example.empty()) {
    text += fmt::format(".IP\n.EX\n{}\n.EE\n", as_roff(command.example));
  }
  for (const Option& option : command.options) {
    text +=
        fmt::format(".TP\n\\fB{}\\fR\n{}.\n", as_roff(heading_of(option)), as_roff(option.help));
  }
  return text;
}

constexpr std::string_view end_of_man_page = R"(.SH SIGNALS
.TP
.BR SIGTERM ", " SIGINT
Finish requests and running work, stop the backends that are rouse's children, and exit.
.TP
.B SIGHUP
As \fBrouse reload\fR.
.TP
.B SIGUSR2
As \fBrouse upgrade\fR.
.SH EXIT STATUS
.TP
.B 0
Success.
.TP
.B 1
The command failed, or the running rouse refused it or could not be reached.
.TP
.B 2
Bad usage, or a file that is invalid or unreadable.
.SH SEE ALSO
The manual, which describes every setting, is in \fI/usr/share/doc/rouse\fR, or in
\fIshare/doc/rouse\fR under the prefix where rouse is installed.
)";

}  // namespace

std::string overview_of_commands() {
  std::string text = wrapped("", fmt::format("rouse is {}.", program_summary));
  text += "\nUsage: rouse COMMAND [ARG...]\n       rouse --version\n\nCommands:\n";
  for (const Subcommand& command : subcommands()) {
    text += wrapped(fmt::format("  {:<15}", command.name), command.summary);
  }
  return text + "\nSee \"rouse help COMMAND\" for its arguments.\n";
}

std::string help_on(const Subcommand& command) {
  std::string text = fmt::format("{}.\n\n", command.summary);
  for (std::string_view lead = "Usage:"; const std::string_view form : command.forms) {
    text += fmt::format("{:<7}{}\n", lead, usage_line(command, form));
    lead = "";
  }
  if (!command.details.empty()) {
    text += '\n' + wrapped("", command.details);
  }
  if (!command.example.empty()) {
    text += fmt::format("  {}\n", command.example);
  }
  if (placeholder_of(command.operand) == placeholder_of(Operand::service)) {
    text += '\n' + wrapped("", help_on_names);
  }
  text += command.options.empty() ? "" : "\nOptions:\n";
  for (const Option& option : command.options) {
    text += wrapped(fmt::format("  {:<22}", heading_of(option)), option.help);
  }
  return text;
}

std::string man_page(std::string_view version) {
  std::string text = fmt::format(
      ".TH ROUSE 1 \"\" \"rouse {}\"\n.nh\n.ad l\n.SH NAME\nrouse \\- {}\n"
      ".SH SYNOPSIS\n.B rouse\n.IR COMMAND \" [\" ARG ...]\n.br\n.B rouse \\-\\-version\n"
      ".SH DESCRIPTION\nrouse starts a service's backend when a request comes, and stops it when "
      "it "
      "is idle.\nThe commands that take \\fB\\-\\-token\\-file\\fR call a running rouse.\n"
      "Without a token, only root and rouse's own user or group may give it orders, or read a "
      "backend's output.\n.PP\n{}\n.SH COMMANDS\n",
      version, program_summary, as_roff(help_on_names));
  for (const Subcommand& command : subcommands()) {
    text += man_section_on(command);
  }
  return text.append(end_of_man_page);
}

}  // namespace rouse::app
