#include "import/chakra.h"

#include <fmt/format.h>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "text/limits.h"
#include "text/quantity.h"

namespace rackcast::chakra {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// The fields' numbers in et_def.proto.
enum NodeField : std::uint8_t {
  kNodeId = 1,
  kNodeName = 2,
  kNodeType = 3,
  kDataDeps = 5,
  kDurationMicros = 7,
  kNodeAttribute = 10
};
enum AttributeField : std::uint8_t {
  kAttributeName = 1,
  kInt32Value = 7,
  kInt64Value = 9,
  kSigned32Value = 15,
  kSigned64Value = 17,
  kBoolValue = 27,
  kStringValue = 29
};
constexpr std::uint64_t kLongestNode = 1e13;  // microseconds
constexpr std::uint64_t kLargestMessage = 1e15;

bool is_varint(const pbf_reader& field) { return field.wire_type() == pbf_wire_type::varint; }
bool is_delimited(const pbf_reader& field) {
  return field.wire_type() == pbf_wire_type::length_delimited;
}

void read_attribute(pbf_reader attribute, TraceNode& node) {
  std::string name;
  std::string text;
  std::int64_t number = 0;
  while (attribute.next()) {
    if (is_varint(attribute)) {
      const bool zigzag = attribute.tag() == kSigned32Value || attribute.tag() == kSigned64Value;
      number = zigzag ? attribute.get_sint64() : attribute.get_int64();
    } else if (is_delimited(attribute) &&
               (attribute.tag() == kAttributeName || attribute.tag() == kStringValue)) {
      std::string& held = attribute.tag() == kAttributeName ? name : text;
      held = attribute.get_string();
    } else {
      attribute.skip();
    }
  }
  if (name == "is_cpu_op") node.on_cpu = number != 0;
  if (name == "tid") node.thread = number;
  if (name == "comm_size") node.bytes = number;
  if (name == "comm_tag") node.tag = number;
  if (name == "pg_name") node.group = text;
  if (name == (node.kind == NodeKind::kSend ? "comm_dst" : "comm_src")) node.peer = number;
  if (name != "comm_type") return;
  if (number < 0 || number > static_cast<int>(CommKind::kBarrier))
    throw BadValue{fmt::format("its node {} has no known comm_type", node.id),
                   "convert it with a release of Chakra's schema"};
  node.comm = static_cast<CommKind>(number);
}

TraceNode read_node(pbf_reader message) {
  TraceNode node{.kind = NodeKind::kOther};
  std::vector<pbf_reader> attributes;
  while (message.next()) {
    if (is_varint(message)) {
      const std::uint32_t tag = message.tag();
      const std::uint64_t value = message.get_uint64();
      if (tag == kNodeId) node.id = value;
      if (tag == kDataDeps) node.after.push_back(value);
      if (tag == kDurationMicros) node.microseconds = value;
      if (tag == kNodeType && value >= 4 && value <= 7) node.kind = static_cast<NodeKind>(value);
    } else if (is_delimited(message) && message.tag() == kDataDeps) {
      for (const std::uint64_t id : message.get_packed_uint64()) node.after.push_back(id);
    } else if (is_delimited(message) && message.tag() == kNodeAttribute) {
      attributes.push_back(message.get_message());
    } else {
      message.skip();
    }
  }
  for (const pbf_reader& attribute : attributes) read_attribute(attribute, node);
  if (node.microseconds > kLongestNode || node.bytes > kLargestMessage)
    throw BadValue{fmt::format("its node {} takes months, or sends a petabyte", node.id),
                   "check the tool that wrote it"};
  return node;
}

void append_delimited(std::string& file, const std::string& message) {
  protozero::add_varint_to_buffer(&file, message.size());
  file += message;
}

void write_node(const TraceNode& node, int rank, std::string& file) {
  std::string bytes;
  pbf_writer message(bytes);
  message.add_uint64(kNodeId, node.id);
  message.add_string(kNodeName, node.name.data(), node.name.size());
  message.add_enum(kNodeType, static_cast<int>(node.kind));
  message.add_packed_uint64(kDataDeps, node.after.begin(), node.after.end());
  message.add_uint64(kDurationMicros, node.microseconds);
  const auto add = [&](const char* name, AttributeField field, std::int64_t number) {
    pbf_writer attribute(message, kNodeAttribute);
    attribute.add_string(kAttributeName, name);
    field == kStringValue ? attribute.add_string(field, node.group)
                          : attribute.add_int64(field, number);
  };
  add("is_cpu_op", kBoolValue, node.on_cpu ? 1 : 0);
  if (node.on_cpu) add("tid", kInt64Value, node.thread);
  if (node.kind != NodeKind::kComputation)
    add("comm_size", kInt64Value, static_cast<std::int64_t>(node.bytes));
  if (node.kind == NodeKind::kGroupCall) {
    add("comm_type", kInt64Value, static_cast<int>(node.comm));
    add("pg_name", kStringValue, 0);
  } else if (node.kind != NodeKind::kComputation) {
    add("comm_src", kInt32Value, node.kind == NodeKind::kSend ? rank : node.peer);
    add("comm_dst", kInt32Value, node.kind == NodeKind::kSend ? node.peer : rank);
    add("comm_tag", kInt32Value, node.tag);
  }
  append_delimited(file, bytes);
}

}  // namespace

RankTrace decode(std::string_view bytes, bool& cut_short) {
  const auto refusal = [] {
    return BadValue{"it is not a Chakra execution trace",
                    "give the .et files that chakra_converter writes"};
  };
  RankTrace trace;
  const char* end = bytes.data() + bytes.size();
  try {
    for (const char* at = bytes.data(); at != end;) {
      const bool is_metadata = at == bytes.data();
      const std::uint64_t size = protozero::decode_varint(&at, end);
      if ((cut_short = size > static_cast<std::uint64_t>(end - at))) break;
      if (trace.size() == kMostTraceNodes)
        throw BadValue{fmt::format("it has more than {} nodes", kMostTraceNodes),
                       "record one step"};
      if (!is_metadata) trace.push_back(read_node({at, size}));
      at += size;
    }
  } catch (const protozero::exception&) {
    throw refusal();
  }
  if (std::all_of(trace.begin(), trace.end(),
                  [](const TraceNode& node) { return node.kind == NodeKind::kOther; }))
    throw refusal();
  return trace;
}

std::string encode(const RankTrace& trace, int rank) {
  std::string metadata;
  pbf_writer(metadata).add_string(1, "0.0.4");
  std::string file;
  append_delimited(file, metadata);
  for (const TraceNode& node : trace) write_node(node, rank, file);
  return file;
}

}  // namespace rackcast::chakra
