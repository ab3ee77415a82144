#include "config/ports/record.h"

#include <gmock/gmock.h>

#include <chrono>

namespace rouse::config::ports {
namespace {

// Clusters have this stored, so every later release must read it.
const Record::Texts port_record_of_version_1{
    {"version", "1"},
    {"last", "20002"},
    {"numbers",
     "20000 shop u1 - current\n20001 shop u2 http replaced\n20002 a u3 db released 60\n"},
    {"replicas", "r1 10.0.0.1 40000 leaving 20000-20001,20005 -\nr2 fd00::2 1 serving - 20001\n"}};

TEST(PortRecord, Version1IsReadAndWrittenAsItWas) {
  using enum Assignment::State;
  const Record record{.numbers = {{20000, {{"shop", "u1", ""}, current}},
                                  {20001, {{"shop", "u2", "http"}, replaced}},
                                  {20002,
                                   {{"a", "u3", "db"},
                                    released,
                                    std::chrono::sys_seconds(std::chrono::minutes(1))}}},
                      .last_given = 20002,
                      .replicas = {{.id = "r1",
                                    .beacon = {.ip = Ip::parse("10.0.0.1").value(), .port = 40000},
                                    .stage = Replica::Stage::leaving,
                                    .listening = {20000, 20001, 20005}},
                                   {.id = "r2",
                                    .beacon = {.ip = Ip::parse("fd00::2").value(), .port = 1},
                                    .taken = {20001}}}};
  EXPECT_EQ(Record::read(port_record_of_version_1), record);
  EXPECT_EQ(record.write(), port_record_of_version_1);
  EXPECT_EQ(record.writer()->id, "r2");
}

TEST(PortRecord, ADamagedLineIsLeftOutAndALaterVersionIsNotRead) {
  Record::Texts data = port_record_of_version_1;
  data["numbers"] += "0 a u p current\n70000 a u p current\n20000 a u p current\n20009 a\n";
  data["replicas"] +=
      "r3 host 1 serving - -\nr4 10.0.0.4 1 serving 1-65535 -\nr5 10.0.0.5 1 serving 9-1 -\n";
  EXPECT_EQ(Record::read(data), Record::read(port_record_of_version_1));
  data["version"] = "2";
  EXPECT_FALSE(Record::read(data));
}

}  // namespace
}  // namespace rouse::config::ports
