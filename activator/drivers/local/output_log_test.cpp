#include "activator/drivers/local/output_log.h"

#include <gmock/gmock.h>

#include <random>
#include <vector>

#include "base/testing/clock.h"

namespace rouse::activator {
namespace {

class OutputLogTest : public testing::Test {
 protected:
  FakeClock clock;
  std::vector<std::string> lines;
  OutputHistory history;
  OutputLog log{clock, history, [this](std::string_view line) { lines.emplace_back(line); }};
};

TEST_F(OutputLogTest, GivesTheSameLinesHoweverTheBytesArrive) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    lines.clear();
    for (std::string_view rest = "one\r\n\ntwo\n10%\r20%\rlast"; !rest.empty();) {
      const std::string_view piece = rest.substr(0, random() % 8);
      log.add(piece);
      rest.remove_prefix(piece.size());
    }
    log.flush();
    ASSERT_THAT(lines, testing::ElementsAre("one", "two", "10%", "20%", "last"));
  }
}

TEST_F(OutputLogTest, SplitsALongLine) {
  log.add(std::string(OutputLog::line_bytes, 'a') + "b\n");
  EXPECT_THAT(lines, testing::ElementsAre(std::string(OutputLog::line_bytes, 'a'), "b"));
  EXPECT_EQ(log.tail(), std::string(OutputLog::tail_bytes - 2, 'a') + "\nb");
}

TEST_F(OutputLogTest, CountsAFloodAndStillKeepsItsTail) {
  EXPECT_EQ(log.tail(), "");
  for (int line = 1; line <= 10500; ++line) {
    log.add(std::to_string(line) + "\n");
  }
  EXPECT_EQ(lines.back(), "10000");
  EXPECT_THAT(log.tail(),
              testing::AllOf(testing::StartsWith("10481\n"), testing::EndsWith("10500")));
  lines.clear();
  clock.advance(1s);
  log.add("calm\n");
  EXPECT_THAT(lines, testing::ElementsAre(testing::StartsWith("left out 500 lines"), "calm"));
}

TEST_F(OutputLogTest, CountsAFloodOfLongLinesByItsBytes) {
  log.add(std::string(2 * OutputLog::bytes_a_second, 'a') + "last\n");
  EXPECT_EQ(lines.size(), OutputLog::bytes_a_second / OutputLog::line_bytes);
  clock.advance(1s);
  log.add("calm\n");
  EXPECT_THAT(lines.at(lines.size() - 2), testing::StartsWith("left out 65 lines"));
  const std::vector<std::string> kept = history.since({}).lines;
  ASSERT_EQ(kept.size(), OutputHistory::most_bytes / OutputLog::line_bytes + 1);
  EXPECT_EQ(kept.at(kept.size() - 2), "last");
}

TEST(OutputHistoryTest, AReaderGetsOrIsToldOfEachLineOnceAcrossUpgrades) {
  std::mt19937 random(1);
  OutputHistory history;
  OutputHistory::Cursor cursor = history.since({}).end;
  uint64_t written = 0;
  uint64_t read = 0;
  for (int round = 0; round < 30; ++round) {
    const std::string padding(random() % 300, ' ');
    for (auto count = random() % 1500; count > 0; --count) {
      history.add(std::to_string(written++) + padding);
    }
    history = OutputHistory(history.since({}));
    const OutputHistory::Excerpt excerpt = history.since(cursor);
    read += excerpt.missed;
    size_t bytes = 0;
    for (const std::string& line : excerpt.lines) {
      ASSERT_EQ(line, std::to_string(read++) + padding);
      bytes += line.size();
    }
    ASSERT_EQ(read, written);
    ASSERT_LE(bytes, OutputHistory::most_bytes);
    ASSERT_LE(excerpt.lines.size(), OutputHistory::most_lines);
    cursor = excerpt.end;
  }
  ++cursor.history;
  EXPECT_EQ(history.since(cursor).lines, history.since({}).lines);
}

}  // namespace
}  // namespace rouse::activator
