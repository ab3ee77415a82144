#include "base/log/line_writer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <future>
#include <optional>
#include <thread>
#include <vector>

#include "base/text/text.h"

namespace rouse {
namespace {

// The parameter is the flags of the pipe's writing end.
class LineWriterToPipe : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    reader_ = Descriptor(ends[0]);
    ASSERT_EQ(::fcntl(ends[1], F_SETFL, GetParam()), 0);
    writer_.emplace(Descriptor(ends[1]));
  }

  [[nodiscard]] std::string read_to_end() const {
    std::string text;
    std::array<char, 65536> chunk{};
    for (ssize_t count = 0; (count = ::read(reader_.get(), chunk.data(), chunk.size())) > 0;) {
      text.append(chunk.data(), static_cast<size_t>(count));
    }
    return text;
  }

  Descriptor reader_;
  std::optional<LineWriter> writer_;
};

TEST_P(LineWriterToPipe, KeepsEachThreadsLinesWholeAndInOrder) {
  constexpr int lines = 5000;
  std::array<int, 4> next{};
  auto output = std::async(std::launch::async, [this] { return read_to_end(); });
  std::vector<std::jthread> threads;
  threads.reserve(next.size());
  for (size_t id = 0; id < next.size(); ++id) {
    threads.emplace_back([this, id] {
      for (int i = 0; i < lines; ++i) {
        EXPECT_TRUE(writer_->write(fmt::format("{} {}", id, i)));
      }
    });
  }
  threads.clear();
  writer_.reset();

  const std::string text = output.get();
  for (std::string_view rest = text; !rest.empty();) {
    const size_t id = parse_number<size_t>(take_until(rest, ' ')).value();
    ASSERT_EQ(parse_number<int>(take_until(rest, '\n')), next.at(id)++);
  }
  EXPECT_EQ(next, (std::array{lines, lines, lines, lines}));
}

TEST_P(LineWriterToPipe, NeitherBlocksNorGrowsWhenNobodyReads) {
  const std::string line(1023, 'x');
  size_t accepted = 0;
  while (writer_->write(line)) {
    accepted += line.size() + 1;
    ASSERT_LT(accepted, size_t{10} << 20);  // One batch being written, and one waiting.
  }
  EXPECT_GE(accepted, size_t{4} << 20);
  writer_.reset();
  EXPECT_EQ(read_to_end().size(), accepted);
}

TEST_P(LineWriterToPipe, ClosesAFileOnlyAfterItsOwnLines) {
  const std::string line(1023, 'x');
  constexpr size_t lines = 1000;  // More than the pipe takes.
  for (size_t i = 0; i < lines; ++i) {
    ASSERT_TRUE(writer_->write(line));
  }
  writer_->redirect(Descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC)));
  ASSERT_TRUE(writer_->write("later"));
  EXPECT_EQ(read_to_end().size(), lines * (line.size() + 1));
}

INSTANTIATE_TEST_SUITE_P(BlockingOrNot, LineWriterToPipe, testing::Values(0, O_NONBLOCK));

}  // namespace
}  // namespace rouse
